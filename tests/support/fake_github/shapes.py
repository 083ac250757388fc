"""The JSON of REST replies, with every field that GitHub's OpenAPI description requires."""

from datetime import datetime, timedelta
from zlib import crc32

MOMENT = "2026-01-01T00:00:00Z"
_DATES = {"created_at": MOMENT, "updated_at": MOMENT}
_USER_LINKS = "avatar html followers following gists starred subscriptions organizations repos events received_events"
_REPOSITORY_LINKS = (
    "html archive assignees blobs branches collaborators comments commits compare contents contributors deployments "
    "downloads events forks git_commits git_refs git_tags hooks issue_comment issue_events issues keys labels "
    "languages merges milestones notifications pulls releases stargazers statuses subscribers subscription tags teams "
    "trees clone git ssh svn mirror"
)
_REPOSITORY_COUNTS = "forks forks_count open_issues open_issues_count size stargazers_count watchers watchers_count"
_REPOSITORY_FLAGS = "private fork archived disabled has_downloads has_issues has_pages has_projects has_wiki"
_PULL_LINKS = "comments commits statuses html issue review_comments review_comment"
_FILE_STATES = {"A": "added", "D": "removed", "R": "renamed"}


def moment_of(said, edited=False):
    """Ids count up, so they serve as a clock."""
    seconds = said.id % 1_000_000 + (said.edits if edited else 0)
    return (datetime.fromisoformat(MOMENT) + timedelta(seconds=seconds)).strftime("%Y-%m-%dT%H:%M:%SZ")


def _dates(said):
    return {"created_at": moment_of(said), "updated_at": moment_of(said, edited=True)}


def _number(text):
    return crc32(str(text).encode())


def _thing(identity, url, links=""):
    return {"id": identity, "node_id": f"N_{identity}", "url": url} | {f"{name}_url": url for name in links.split()}


def _progress(result):
    pending = result == "pending"
    return {"status": "in_progress" if pending else "completed", "conclusion": None if pending else result}


class Shapes:
    def __init__(self, hub, url):
        self.hub, self.url, self.root = hub, url, f"{url}/repos/{hub.repo}"

    def user(self, login):
        fields = {
            "login": login,
            "type": "Bot" if "[bot]" in str(login) else "User",
            "site_admin": False,
            "gravatar_id": None,
        }
        return login and _thing(_number(login), f"{self.url}/users/{login}", _USER_LINKS) | fields

    def profile(self, login):
        unstated = dict.fromkeys(["name", "company", "blog", "location", "email", "hireable", "bio"])
        counts = dict.fromkeys(["public_repos", "public_gists", "followers", "following"], 0)
        return self.user(login) | unstated | counts | _DATES

    def written(self, author, body):
        return {"user": self.user(author), "author_association": self.hub.people[author].association, "body": body}

    def repository(self, name):
        owner, short = name.split("/")
        return (
            _thing(_number(name), f"{self.url}/repos/{name}", _REPOSITORY_LINKS)
            | dict.fromkeys(_REPOSITORY_COUNTS.split(), 0)
            | dict.fromkeys(_REPOSITORY_FLAGS.split(), False)
            | dict.fromkeys(["description", "homepage", "language", "license", "pushed_at"])
            | {"name": short, "full_name": name, "owner": self.user(owner), "default_branch": self.hub.default_branch}
            | _DATES
        )

    def label(self, name):
        fields = {"name": name, "color": "ffffff", "default": False}
        unset = dict.fromkeys(["description", "archived_at", "archived_by"])
        return _thing(_number(name), f"{self.root}/labels/{name}") | fields | unset

    def team(self, slug):
        fields = {"name": slug, "slug": slug, "description": None, "permission": "push", "parent": None}
        return _thing(_number(slug), self.url, "html members repositories") | fields | {"type": "organization"}

    def milestone(self, title):
        number = self.hub.milestones.index(title) + 1
        return (
            _thing(number, f"{self.root}/milestones/{number}", "html labels")
            | {"number": number, "title": title, "state": "open", "open_issues": 0, "closed_issues": 0}
            | dict.fromkeys(["description", "creator", "closed_at", "due_on"])
            | _DATES
        )

    def _numbered(self, item):
        state = "open" if item.state == "open" else "closed"
        fields = {"number": item.number, "title": item.title, "state": state, "locked": False, "labels": []}
        unset = dict.fromkeys(["assignee", "closed_at", "milestone"])
        return self.written(item.author, item.body or None) | fields | unset | _DATES

    def issue(self, issue):
        url = f"{self.url}/repos/{issue.repo}/issues/{issue.number}"
        fields = {
            "state_reason": issue.reason,
            "labels": [self.label(name) for name in issue.labels],
            "milestone": issue.milestone and self.milestone(issue.milestone),
            "comments": len(self.hub.comments(issue.number)),
        }
        return _thing(issue.id, url, "html comments events labels repository") | self._numbered(issue) | fields

    def pull_as_issue(self, pull):
        url = f"{self.root}/issues/{pull.number}"
        fields = {"comments": 0, "pull_request": dict.fromkeys(["url", "html_url", "diff_url", "patch_url"], url)}
        return _thing(pull.id, url, "html comments events labels repository") | self._numbered(pull) | fields

    def comment(self, comment):
        url = f"{self.root}/issues/comments/{comment.id}"
        return _thing(comment.id, url, "html issue") | self.written(comment.author, comment.body) | _dates(comment)

    def _end(self, repo, branch, sha):
        owner = repo.split("/")[0]
        fields = {"label": f"{owner}:{branch}", "ref": branch, "sha": sha}
        return fields | {"user": self.user(owner), "repo": self.repository(repo)}

    def listed_pull(self, pull):
        hub, url = self.hub, f"{self.root}/pulls/{pull.number}"
        fields = {
            "_links": {name: {"href": url} for name in f"self {_PULL_LINKS}".split()},
            "head": self._end(pull.fork or hub.repo, pull.branch, pull.head),
            "base": self._end(hub.repo, pull.base, hub.branches.get(pull.base, "0" * 40)),
            "draft": pull.draft,
            "labels": [self.label(name) | {"description": ""} for name in pull.labels],
            "assignees": list(map(self.user, pull.assignees)),
            "requested_reviewers": [self.user(name) for name in pull.requested if "/" not in name],
            "requested_teams": [self.team(name.partition("/")[2]) for name in pull.requested if "/" in name],
            "merge_commit_sha": pull.merge_commit,
            "merged_at": pull.merge_commit and MOMENT,
            "auto_merge": None,
        }
        return _thing(pull.id, url, f"{_PULL_LINKS} diff patch") | self._numbered(pull) | fields

    def pull(self, pull):
        counts = dict.fromkeys(["additions", "deletions", "changed_files", "comments", "commits", "review_comments"], 0)
        merged = {"merged": pull.state == "merged", "merged_by": self.user(pull.merged_by)}
        unknown = {"mergeable": None, "mergeable_state": "unknown", "maintainer_can_modify": False}
        return self.listed_pull(pull) | counts | merged | unknown

    def file(self, status, path, previous):
        fields = {"filename": path, "status": _FILE_STATES.get(status, "modified"), "sha": "0" * 40}
        links = dict.fromkeys(["blob_url", "raw_url", "contents_url"], self.root)
        counts = dict.fromkeys(["additions", "deletions", "changes"], 0)
        return fields | links | counts | ({"previous_filename": previous} if previous else {})

    def review(self, pull, review):
        links = {name: {"href": self.root} for name in ("html", "pull_request")}
        fields = {"state": review.state, "commit_id": pull.head, "_links": links}
        fields |= {} if review.state == "PENDING" else {"submitted_at": moment_of(review)}
        return _thing(review.id, self.root, "html pull_request") | self.written(review.author, review.body) | fields

    def line_comment(self, pull, thread, comment):
        fields = {
            "_links": {name: {"href": self.root} for name in ("self", "html", "pull_request")},
            "path": thread.path,
            "original_line": thread.line,
            "diff_hunk": thread.hunk,
            "commit_id": pull.head,
            "original_commit_id": pull.head,
            "pull_request_review_id": comment.review.id,
        }
        fields |= {} if thread.outdated else {"line": thread.line}
        fields |= {} if comment is thread.comments[0] else {"in_reply_to_id": thread.comments[0].id}
        said = self.written(comment.author, comment.body) | _dates(comment)
        return _thing(comment.id, self.root, "html pull_request") | said | fields

    def _run(self, job, sha):
        fields = {"name": job.name, "head_sha": sha, "started_at": MOMENT, "completed_at": None}
        return _thing(job.id, f"https://ci.example.invalid/{job.id}", "html") | fields | _progress(job.result)

    def check_run(self, job, sha):
        output = {"title": None, "summary": job.summary, "text": None, "annotations_count": 0, "annotations_url": ""}
        run = self.hub.run_of(job)
        fields = {"output": output, "check_suite": {"id": run.id + 10**9 if run else 1}, "pull_requests": []}
        return self._run(job, sha) | fields | dict.fromkeys(["external_id", "details_url"]) | {"app": self.app(run)}

    def app(self, run):
        slug = "github-actions" if run else "other-ci"
        fields = {"slug": slug, "name": slug, "owner": self.user("github"), "description": None}
        return _thing(_number(slug), self.root, "external html") | fields | {"permissions": {}, "events": []} | _DATES

    def workflow_job(self, job, sha):
        runner = dict.fromkeys(["runner_id", "runner_name", "runner_group_id", "runner_group_name", "head_branch"])
        run = {"run_id": 1, "run_url": self.root, "check_run_url": self.root, "workflow_name": job.workflow}
        return self._run(job, sha) | runner | run | {"labels": [], "created_at": MOMENT}

    def workflow_run(self, run, result, sha):
        name, repository = run.workflow, self.repository(self.hub.repo)
        return (
            _thing(run.id, self.root, "html jobs logs check_suite cancel rerun artifacts workflow")
            | {"name": name, "display_title": name, "path": name, "workflow_id": _number(name), "run_number": 1}
            | {"event": run.event, "head_sha": sha, "head_branch": None, "head_commit": None, "pull_requests": []}
            | {"repository": repository, "head_repository": repository}
            | {"jobs_url": f"{self.root}/actions/runs/{run.id}/jobs"}
            | {"check_suite_id": run.id + 10**9, "run_attempt": run.attempt}
            | _progress(result)
            | _DATES
        )

    def status(self, job):
        fields = {"context": job.name, "state": job.result, "description": job.summary}
        return _thing(job.id, f"https://ci.example.invalid/{job.id}", "target avatar") | fields | _DATES

    def rules(self, protection):
        required = {
            "required_status_checks": [{"context": name} for name in protection.checks],
            "strict_required_status_checks_policy": protection.strict,
        }
        reviews = {
            "allowed_merge_methods": list(protection.methods),
            "required_approving_review_count": protection.reviews,
            "dismiss_stale_reviews_on_push": protection.dismisses_stale,
            "require_code_owner_review": False,
            "require_last_push_approval": False,
            "required_review_thread_resolution": protection.conversations,
        }
        rules = [{"type": "required_status_checks", "parameters": required}]
        rules += [{"type": "pull_request", "parameters": reviews}]
        if protection.deployments:
            environments = {"required_deployment_environments": list(protection.deployments)}
            rules += [{"type": "required_deployments", "parameters": environments}]
        plain = {
            "merge_queue": protection.queue,
            "required_signatures": protection.signatures,
            "update": protection.locked,
        }
        return rules + [{"type": kind} for kind, is_on in plain.items() if is_on]
