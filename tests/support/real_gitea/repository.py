"""One repository on the server, and what people do in it."""

import base64
import os
import subprocess
from itertools import count

from tests.support.project import until

_names = count(1)
_EVENTS = {"APPROVED": "APPROVED", "CHANGES_REQUESTED": "REQUEST_CHANGES", "COMMENTED": "COMMENT"}


class GiteaRepository:
    """`maintainer` owns the token, `colleague` may write, `reader` may only read, and `stranger` is nobody here."""

    login = "maintainer"

    def __init__(self, server, source, branch="trunk"):
        self.server, self.default_branch, name = server, branch, f"shop-{next(_names)}"
        self.repo, self.token = f"acme/{name}", server.tokens[self.login]
        self.url, self.env = f"{server.url}/{self.repo}.git", {"GITEA_TOKEN": self.token}
        self.bare = server.folder / f"data/gitea-repositories/{self.repo}.git"
        server.call("POST", "/orgs", {"username": "acme"}, by="admin", check=False)
        server.call("POST", "/orgs/acme/repos", {"name": name, "default_branch": branch}, by="admin")
        for person, permission in {"maintainer": "admin", "colleague": "write", "reader": "read"}.items():
            self.call("PUT", f"/collaborators/{person}", {"permission": permission}, by="admin")
        self.git("push", "-q", self.url, f"{branch}:refs/heads/{branch}", cwd=source)
        until(lambda: not self.call("GET", "")["empty"], "the first push to show")

    def call(self, method, path, body=None, **options):
        return self.server.call(method, f"/repos/{self.repo}{path}", body, **options)

    def all(self, path):
        found = []
        while page := self.call("GET", f"{path}{'&' if '?' in path else '?'}limit=50&page={len(found) // 50 + 1}"):
            found += page
            if len(page) < 50:
                break
        return found

    def git(self, *arguments, cwd=None):
        """In the server's own repository, or else as the maintainer in `cwd`."""
        header = {"KEY_0": "http.extraHeader", "VALUE_0": f"Authorization: token {self.token}", "COUNT": "1"}
        env = {"PATH": os.environ["PATH"]} | {f"GIT_CONFIG_{name}": value for name, value in header.items()}
        place = ["-C", str(cwd)] if cwd else [f"--git-dir={self.bare}"]
        done = subprocess.run(["git", *place, *arguments], env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def add_issue(
        self, number, title="An issue", body="", *, labels=(), state="open", blocked_by=(), author="maintainer",
        comments=(), milestone=None, assignees=(),
    ):  # fmt: skip
        """Gitea gives the numbers, so issues are added in their order."""
        fields = {"title": title, "body": body, "labels": [self._id_of("labels", "name", name) for name in labels]}
        fields |= {"milestone": self._id_of("milestones", "title", milestone) if milestone else 0}
        fields |= {"assignees": list(assignees), "closed": state != "open"}
        assert self.call("POST", "/issues", fields, by=author)["number"] == number
        owner, name = self.repo.split("/")
        for blocker in blocked_by:
            self.call("POST", f"/issues/{number}/dependencies", {"owner": owner, "repo": name, "index": blocker})
        for commenter, text in comments:
            self.comment(number, text, commenter)

    def protect(self, checks=(), reviews=0, strict=False, dismisses_stale=True):
        rules = {"enable_status_check": bool(checks), "status_check_contexts": list(checks)}
        rules |= {"required_approvals": reviews, "block_on_outdated_branch": strict, "enable_push": True}
        rules |= {"block_on_rejected_reviews": bool(reviews), "dismiss_stale_approvals": dismisses_stale}
        self.call("POST", "/branch_protections", {"rule_name": self.default_branch, **rules})

    def push(self, to, files, message="A change by a person", author="colleague"):
        """Commit `files` (path to text) to a branch, new or not."""
        start = to if to in self.branches else self.default_branch
        blobs = dict(line.split()[:1:-1] for line in self.git("ls-tree", "-r", start).splitlines())
        changes = [
            {"operation": "update" if path in blobs else "create", "path": path, "sha": blobs.get(path, "")}
            | {"content": base64.b64encode(text.encode()).decode()}
            for path, text in files.items()
        ]
        commit = {"branch": start, "new_branch": to, "message": message, "files": changes}
        return self.call("POST", "/contents", commit, by=author)["commit"]["sha"]

    def set_status(self, commit, name, state):
        self.call("POST", f"/statuses/{commit}", {"context": name, "state": state})

    def comment(self, number, body, author="colleague"):
        return self.call("POST", f"/issues/{number}/comments", {"body": body}, by=author)

    def review(self, number, state="APPROVED", body="", *, author="colleague", threads=()):
        lines = [{"path": thread.path, "new_position": thread.line, "body": thread.body} for thread in threads]
        review = {"event": _EVENTS[state], "body": body, "comments": lines}
        return self.call("POST", f"/pulls/{number}/reviews", review, by=author)

    def dismiss(self, review):
        number = review["pull_request_url"].rpartition("/")[2]
        self.call("POST", f"/pulls/{number}/reviews/{review['id']}/dismissals", {"message": ""})

    def merge(self, number, method="squash", by="colleague"):
        """False if the server will not."""
        return self.call("POST", f"/pulls/{number}/merge", {"Do": method}, by=by, check=False) is None

    def close(self, number):
        self.call("PATCH", f"/issues/{number}", {"state": "closed"})

    @property
    def branches(self):
        listed = self.git("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads")
        return dict(line.split() for line in listed.splitlines())

    @property
    def pulls(self):
        return {pull["number"]: pull for pull in self.all("/pulls?state=all")}

    @property
    def open_issues(self):
        return sorted(issue["number"] for issue in self.all("/issues?state=open&type=issues"))

    def comments(self, number):
        return self.call("GET", f"/issues/{number}/comments")

    def _id_of(self, kind, key, name):
        known = {each[key]: each["id"] for each in self.all(f"/{kind}")}
        return known.get(name) or self.call("POST", f"/{kind}", {key: name, "color": "#336699"})["id"]
