"""A stateful GitHub on loopback, over a real bare repository. Its GraphQL runs on GitHub's own schema.

    with FakeGitHub(bare) as github:
        github.add_issue(1, "Sell hats", "Edit `shop.py`.", labels=["P1"], comments=[("stranger", "+1")])
        github.add_issue(2, "Document hats", blocked_by=[1], parent=9)
        github.protect("main", checks=["test"], strict=True)
        github.ci = lambda commit: [Job("test", "failure" if "bug" in commit.read("shop.py") else "success")]
        github.fail("POST /pulls", 502, after=True)
        run_the_product(env=github.env)
        assert [pull.closes for pull in github.merges] == [[1], [2]]
        assert github.issues[1].state == "closed"

By default every commit gets one green check, `test`; `github.ci = None` is a repository without CI.
`hub.py` has the settings and state, `fake.py` what people do, `server.py` the faults and hooks.
"""

from tests.support.fake_github.fake import FakeGitHub
from tests.support.fake_github.records import NEVER, Comment, Commit, Job, Rejected, Thread, WorkflowRun
from tests.support.fake_github.server import DROP, Request

__all__ = ["DROP", "NEVER", "Comment", "Commit", "FakeGitHub", "Job", "Rejected", "Request", "Thread", "WorkflowRun"]
