"""The fake's REST endpoints. Each is named by its path in GitHub's OpenAPI description."""

import re
from dataclasses import dataclass, field
from urllib.parse import unquote, urlencode

from tests.support.fake_github.records import Comment, Issue, Rejected
from tests.support.fake_github.shapes import Shapes

REPO = "/repos/{owner}/{repo}"
ROUTES = []


@dataclass
class Response:
    status: int
    body: object = None
    headers: dict = field(default_factory=dict)


def route(verb, path, on_ghes=True):
    def add(handler):
        pattern = re.compile(re.sub(r"{\w+}", "([^/]+)", path))
        ROUTES.append((verb, path, pattern, on_ghes, handler))
        return handler

    return add


def _found(value):
    if not value:
        raise Rejected(404, "Not Found")
    return value


class Rest:
    def __init__(self, hub, url, request):
        self.hub, self.request, self.shapes = hub, request, Shapes(hub, url)

    def answer(self):
        request, hub = self.request, self.hub
        if request.path == "/user" and not hub.token.startswith("ghs_"):
            request.operation = "/user"
            return Response(200, self.shapes.profile(hub.login))
        if moved := re.fullmatch(r"/repos/([^/]+/[^/]+)/issues/(\d+)", request.path):
            return Response(200, self.shapes.issue(_found(hub.elsewhere.get(f"{moved[1]}#{moved[2]}"))))
        for verb, path, pattern, on_ghes, handler in ROUTES:
            if verb == request.verb and (match := pattern.fullmatch(request.path)) and (on_ghes or not hub.ghes):
                request.operation = REPO + path
                parts = zip(re.findall(r"{(\w+)}", path), map(unquote, match.groups()), strict=True)
                result = handler(self, *(int(v) if name.endswith(("number", "id")) else v for name, v in parts))
                return result if isinstance(result, Response) else Response(201 if verb == "POST" else 200, result)
        raise Rejected(404, "Not Found")

    def page(self, items, make=lambda item: item, key=None, **beside):
        size, page = min(int(self.request.query.get("per_page", 30)), 100), int(self.request.query.get("page", 1))
        shown = [make(item) for item in items[(page - 1) * size : page * size]]
        query = urlencode({**self.request.query, "page": page + 1})
        link = f'<{self.shapes.root}{self.request.path}?{query}>; rel="next"'
        body = {key: shown, "total_count": len(items), **beside} if key else shown
        return Response(200, body, {"Link": link} if page * size < len(items) else {})

    def in_state(self, item):
        return self.request.query.get("state", "open") in ("all", "open" if item.state == "open" else "closed")

    @route("GET", "/issues")
    def list_issues(self):
        query, hub = self.request.query, self.hub
        labels = set(filter(None, query.get("labels", "").lower().split(",")))
        if "milestone" in query and not 1 <= int(query["milestone"]) <= len(hub.milestones):
            raise Rejected(422, "Validation Failed", "milestone is invalid")
        milestone = hub.milestones[int(query["milestone"]) - 1] if "milestone" in query else None
        items = [
            issue
            for issue in hub.issues.values()
            if labels <= set(map(str.lower, issue.labels)) and milestone in (None, issue.milestone)
        ]
        items += [] if labels or milestone else hub.pulls.values()
        items = [item for item in items if self.in_state(item) and query.get("creator") in (None, item.author)]
        return self.page(
            sorted(items, key=lambda item: -item.number),
            lambda item: self.shapes.issue(item) if isinstance(item, Issue) else self.shapes.pull_as_issue(item),
        )

    @route("POST", "/issues")
    def create_issue(self):
        hub, wanted = self.hub, self.request.body
        body = hub.within_limits(wanted.get("body"), wanted["title"])
        issue = Issue(hub.repo, hub.next_number(), wanted["title"], body, hub.login)
        hub.issues[issue.number] = issue
        return self.shapes.issue(issue)

    @route("GET", "/issues/{issue_number}")
    def get_issue(self, number):
        if moved := self.hub.transferred.get(number):
            url = self.shapes.issue(moved)["url"]
            return Response(301, {"message": "Moved Permanently", "url": url}, {"Location": url})
        if number in self.hub.deleted:
            raise Rejected(410, "This issue was deleted")
        if number in self.hub.pulls:
            return self.shapes.pull_as_issue(self.hub.pulls[number])
        return self.shapes.issue(_found(self.hub.issues.get(number)))

    @route("PATCH", "/issues/{issue_number}")
    def close_issue(self, number):
        issue = _found(self.hub.issues.get(number))
        issue.state, issue.reason = self.request.body["state"], self.request.body.get("state_reason")
        return self.shapes.issue(issue)

    @route("GET", "/issues/{issue_number}/events")
    def list_events(self, number):
        common = {"id": 1, "node_id": "E", "url": "", "actor": self.shapes.user("colleague"), "commit_id": None}
        common |= {"commit_url": None, "created_at": "2026-01-01T00:00:00Z", "performed_via_github_app": None}
        return self.page(self.pull(number).events, lambda event: common | {"event": event})

    def by_id(self, key):
        return _found(next((issue for issue in self.hub.issues.values() if issue.id == self.request.body[key]), None))

    @route("GET", "/issues/{issue_number}/sub_issues", on_ghes=False)
    def list_children(self, number):
        return self.page(self.hub.children(_found(self.hub.issues.get(number))), self.shapes.issue)

    @route("POST", "/issues/{issue_number}/sub_issues", on_ghes=False)
    def add_child(self, number):
        child = self.by_id("sub_issue_id")
        if child.parent:
            raise Rejected(422, "Issue may not contain duplicate sub-issues and Sub issue may only have one parent")
        child.parent = number
        return self.shapes.issue(self.hub.issues[number])

    @route("GET", "/issues/{issue_number}/dependencies/blocked_by", on_ghes=False)
    def list_blockers(self, number):
        return self.page(list(map(self.hub.issue, _found(self.hub.issues.get(number)).blocked_by)), self.shapes.issue)

    @route("POST", "/issues/{issue_number}/dependencies/blocked_by", on_ghes=False)
    def add_blocker(self, number):
        issue, blocker = self.hub.issues[number], self.by_id("issue_id")
        if blocker.number in issue.blocked_by:
            raise Rejected(422, "Validation Failed", "Target issue has already been taken")
        issue.blocked_by.append(blocker.number)
        return self.shapes.issue(issue)

    def discussion(self, number):
        _found(self.hub.issues.get(number) or self.hub.pulls.get(number))
        return self.hub.comments(number)

    def comment(self, identity):
        found = [(said, each) for said in self.hub.discussion.values() for each in said if each.id == identity]
        return _found(found)[0]

    @route("GET", "/issues/{issue_number}/comments")
    def list_comments(self, number):
        return self.page(self.discussion(number), self.shapes.comment)

    @route("POST", "/issues/{issue_number}/comments")
    def post_comment(self, number):
        comment = Comment(self.hub.login, self.hub.within_limits(self.request.body["body"]))
        self.discussion(number).append(comment)
        return self.shapes.comment(comment)

    @route("PATCH", "/issues/comments/{comment_id}")
    def edit_comment(self, identity):
        _, comment = self.comment(identity)
        comment.body, comment.edits = self.hub.within_limits(self.request.body["body"]), comment.edits + 1
        return self.shapes.comment(comment)

    @route("DELETE", "/issues/comments/{comment_id}")
    def delete_comment(self, identity):
        discussion, comment = self.comment(identity)
        discussion.remove(comment)
        return Response(204)

    @route("GET", "/labels")
    def list_labels(self):
        return self.page(sorted(self.hub.labels), self.shapes.label)

    @route("GET", "/milestones")
    def list_milestones(self):
        return self.page(self.hub.milestones, self.shapes.milestone)

    @route("GET", "/collaborators/{username}/permission")
    def permission(self, login):
        self.hub.require_write_access()
        role = next((who.permission for name, who in self.hub.people.items() if str(name).lower() == login), "none")
        legacy = {"maintain": "write", "triage": "read"}.get(role, role)
        return {"permission": legacy, "role_name": role, "user": self.shapes.user(login) | {"role_name": role}}

    def pull(self, number):
        return _found(self.hub.pulls.get(number))

    @route("GET", "/pulls")
    def list_pulls(self):
        owner, colon, branch = self.request.query.get("head", "").partition(":")  # ignored without its owner
        pulls = [
            pull
            for pull in reversed(self.hub.pulls.values())
            if self.in_state(pull)
            and (not colon or (pull.branch == branch and (pull.fork or self.hub.repo).startswith(f"{owner}/")))
        ]
        return self.page(pulls, self.shapes.listed_pull)

    @route("POST", "/pulls")
    def create_pull(self):
        hub, wanted = self.hub, self.request.body
        owner, _, branch = wanted["head"].rpartition(":")
        fork = next((name for name in hub.forks if name.startswith(f"{owner}/")), None)
        if fork is None:
            hub.require_write_access()
        title, body, draft = wanted["title"], wanted.get("body"), wanted.get("draft", False)
        return self.shapes.pull(hub.open_pull(branch, wanted["base"], title, body, hub.login, draft, fork))

    @route("GET", "/pulls/{pull_number}")
    def get_pull(self, number):
        pull = self.pull(number)
        return self.shapes.pull(pull) | ({"stack": {"number": pull.stack}} if pull.stack else {})

    @route("PATCH", "/pulls/{pull_number}")
    def edit_pull(self, number):
        pull, wanted = self.pull(number), self.request.body
        pull.body = self.hub.within_limits(wanted.get("body", pull.body), wanted.get("title", ""))
        if "title" in wanted:
            self.hub.retitle(number, wanted["title"])
        if wanted.get("state") == "open":
            self.hub.reopen(pull)
        if "base" in wanted:
            self.hub.retarget(pull, wanted["base"])
        return self.shapes.pull(pull)

    @route("POST", "/issues/{issue_number}/labels")
    def add_labels(self, number):
        """One that the repository lacks is created."""
        pull, wanted = self.pull(number), self.request.body["labels"]
        if any(len(name) > 50 for name in wanted):
            raise Rejected(422, "Validation Failed", "name is too long (maximum is 50 characters)")
        self.hub.labels.update(wanted)
        pull.labels += [name for name in wanted if name not in pull.labels]
        return Response(200, [self.shapes.label(name) for name in pull.labels])

    @route("POST", "/issues/{issue_number}/assignees")
    def add_assignees(self, number):
        """Writers, the organisation's readers and whoever has commented can be assigned. Others are ignored."""
        pull, commenters = self.pull(number), {comment.author for comment in self.hub.comments(number)}
        for name in self.request.body["assignees"]:
            person = self.hub.people[name]
            if person.writes or name in commenters or (person.association == "MEMBER" and person.permission != "none"):
                pull.assignees.append(name)
        return self.shapes.pull_as_issue(pull) | {"assignees": list(map(self.shapes.user, pull.assignees))}

    @route("GET", "/pulls/{pull_number}/requested_reviewers")
    def list_requested_reviewers(self, number):
        return {
            "users": [self.shapes.user(name) for name in self.pull(number).requested if "/" not in name],
            "teams": [],
        }

    @route("POST", "/pulls/{pull_number}/requested_reviewers")
    def request_reviewers(self, number):
        pull, hub, people = self.pull(number), self.hub, self.request.body.get("reviewers", [])
        teams = self.request.body.get("team_reviewers", [])
        if pull.author in people:
            raise Rejected(422, "Review cannot be requested from pull request author.")
        if any(hub.people[name].permission == "none" for name in people) or not hub.teams >= set(teams):
            raise Rejected(422, "Reviews may only be requested from collaborators.")
        pull.requested += [*people, *(f"{hub.repo.partition('/')[0]}/{team}" for team in teams)]
        return self.shapes.listed_pull(pull)

    @route("PUT", "/pulls/{pull_number}/merge")
    def merge(self, number):
        wanted = self.request.body
        method, title, message = (wanted.get(key) for key in ("merge_method", "commit_title", "commit_message"))
        commit = self.hub.merge_by_api(self.pull(number), wanted.get("sha"), method or "merge", title, message)
        return {"sha": commit, "merged": True, "message": "Pull Request successfully merged"}

    @route("GET", "/pulls/{pull_number}/files")
    def list_files(self, number):
        return self.page(self.hub.changes(self.pull(number))[:3000], lambda change: self.shapes.file(*change))

    @route("GET", "/pulls/{pull_number}/reviews")
    def list_reviews(self, number):
        pull = self.pull(number)
        return self.page(self.hub.shown_reviews(pull), lambda review: self.shapes.review(pull, review))

    @route("GET", "/pulls/{pull_number}/comments")
    def list_line_comments(self, number):
        pull = self.pull(number)
        found = [(thread, comment) for thread in self.hub.threads(pull) for comment in thread.comments]
        return self.page(found, lambda pair: self.shapes.line_comment(pull, *pair))

    @route("POST", "/pulls/{pull_number}/comments/{comment_id}/replies")
    def reply_in_thread(self, number, identity):
        hub, pull = self.hub, self.pull(number)
        thread = _found(next((each for each in hub.threads(pull) if each.comments[0].id == identity), None))
        if any(review.state == "PENDING" for review in hub.shown_reviews(pull)):
            raise Rejected(422, "Validation Failed", "user_id can only have one pending review per pull request")
        comment = hub.add_to_thread(pull, thread, hub.login, self.request.body["body"])
        return self.shapes.line_comment(pull, thread, comment)

    def jobs(self, ref):
        sha = self.hub.bare.git("rev-parse", "--verify", "--quiet", f"{ref}^{{commit}}", check=False)
        if not sha:
            raise Rejected(422, f"No commit found for SHA: {ref}")
        return sha, self.hub.jobs_of(sha)

    @route("GET", "/commits/{ref}/check-runs")
    def list_check_runs(self, ref):
        if self.hub.fine_grained:
            raise Rejected(403, "Resource not accessible by personal access token")
        sha, jobs = self.jobs(ref)
        return self.page([j for j in jobs if not j.status], lambda job: self.shapes.check_run(job, sha), "check_runs")

    @route("GET", "/commits/{ref}/status")
    def combined_status(self, ref):
        sha, jobs = self.jobs(ref)
        statuses, shapes = [job for job in jobs if job.status], self.shapes
        results = {job.result for job in statuses}
        state = "failure" if results & {"failure", "error"} else "success" if results == {"success"} else "pending"
        beside = {"sha": sha, "repository": shapes.repository(self.hub.repo), "url": "", "commit_url": ""}
        return self.page(statuses, shapes.status, "statuses", state=state, **beside)

    def workflow_run(self, identity):
        return _found([(sha, run) for sha, runs in self.hub.runs.items() for run in runs if run.id == identity])[0]

    def job(self, identity):
        return _found([(sha, job) for sha, jobs in self.hub.jobs.items() for job in jobs if job.id == identity])[0]

    @route("GET", "/actions/runs")
    def list_workflow_runs(self):
        sha = self.request.query["head_sha"]
        runs = self.hub.runs_of(sha) if len(sha) == 40 else []
        return self.page(runs, lambda shown: self.shapes.workflow_run(*shown, sha), "workflow_runs")

    @route("GET", "/actions/runs/{run_id}")
    def get_workflow_run(self, identity):
        sha, run = self.workflow_run(identity)
        return self.shapes.workflow_run(run, run.shown(self.hub.jobs[sha]), sha)

    @route("POST", "/actions/runs/{run_id}/rerun-failed-jobs")
    def rerun_failed_jobs(self, identity):
        self.hub.rerun(*self.workflow_run(identity))
        return {}

    @route("GET", "/actions/runs/{run_id}/jobs")
    def list_workflow_jobs(self, identity):
        sha, run = self.workflow_run(identity)
        latest = {job.name: job for job in self.hub.jobs_of(sha) if run.has(job)}
        return self.page(list(latest.values()), lambda job: self.shapes.workflow_job(job, sha), "jobs")

    @route("GET", "/actions/jobs/{job_id}/logs")
    def redirect_to_log(self, identity):
        _found(self.job(identity)[1].log)
        return Response(302, headers={"Location": f"{self.shapes.url}/_logs/{identity}"})

    def protection(self, branch):
        if self.hub.free_plan:
            raise Rejected(403, "Upgrade to GitHub Pro or make this repository public to enable this feature.")
        return self.hub.protections.get(branch)

    @route("GET", "/rules/branches/{branch}")
    def list_rules(self, branch):
        rules = self.protection(branch)
        return self.page([*(self.shapes.rules(rules) if rules and not rules.classic else []), *self.hub.naming(branch)])

    @route("GET", "/rulesets/{ruleset_id}")
    def get_ruleset(self, identity):
        bypass = "always" if self.hub.people[self.hub.login].permission == "admin" else "never"
        fields = {"name": "Names", "source": self.hub.repo, "enforcement": "active"}
        return {"id": identity, "current_user_can_bypass": bypass} | fields

    @route("GET", "/branches/{branch}/protection/required_status_checks")
    def classic_checks(self, branch):
        rules = self.protection(branch)
        _found(rules and rules.classic and self.hub.people[self.hub.login].permission == "admin")
        checks = [{"context": name, "app_id": None} for name in rules.checks]
        return {"url": "", "contexts_url": "", "strict": rules.strict, "contexts": list(rules.checks), "checks": checks}
