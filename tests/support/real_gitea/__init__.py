"""A real Gitea on loopback, under a sub-path. One server is shared, and each test has a repository of its own.

    with GiteaServer() as server:
        gitea = GiteaRepository(server, bare)  # it starts with what that git repository has
        gitea.add_issue(1, "Sell hats", labels=["P1"], comments=[("stranger", "+1")])
        gitea.protect(checks=["test"], reviews=1)
        run_the_product(env=gitea.env)

What people do has the same names as on the fake GitHub. Only `JobRunner`, which takes Actions' jobs, is a stand-in.
"""

from tests.support.real_gitea.repository import GiteaRepository
from tests.support.real_gitea.runner import JobRunner
from tests.support.real_gitea.server import GiteaServer

__all__ = ["GiteaRepository", "GiteaServer", "JobRunner"]
