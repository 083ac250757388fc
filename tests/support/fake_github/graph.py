"""The fake's GraphQL: GitHub's real schema, resolved against the hub. A field that is not modelled is an error."""

import json
import re
from functools import cache, lru_cache, partial
from pathlib import Path
from zlib import crc32

import graphql

from tests.support.fake_github.records import Rejected
from tests.support.fake_github.shapes import MOMENT, Shapes, moment_of

OCTOKIT = Path(__file__).parents[3] / ".tools/schemas/node_modules/@octokit"
_NOT_ON_GHES = {
    "Issue": {"parent", "subIssues", "subIssuesSummary", "blockedBy", "blocking", "issueDependenciesSummary"},
    "PullRequest": {"isMergeQueueEnabled", "isInMergeQueue", "mergeQueue", "mergeQueueEntry"},
    "Mutation": {"enqueuePullRequest", "addSubIssue", "addBlockedBy"},
}
NODE_LIMIT = 500_000
_CHANGES = {"A": "ADDED", "D": "DELETED", "R": "RENAMED"}


@cache
def schema(ghes):
    # The introspection result loads several times as fast as the schema's text parses.
    described = json.loads((OCTOKIT / "graphql-schema/schema.json").read_bytes())
    for kind in described["__schema"]["types"]:
        if ghes and kind["name"] in _NOT_ON_GHES:
            kind["fields"] = [field for field in kind["fields"] if field["name"] not in _NOT_ON_GHES[kind["name"]]]
    return graphql.build_client_schema(described, assume_valid=True)


@lru_cache(256)
def _checked(query, ghes):
    document = graphql.parse(query)
    return document, graphql.validate(schema(ghes), document)


def execute(hub, query, variables):
    document, invalid = _checked(query, hub.ghes)
    if invalid:
        return {"errors": [{"message": error.message} for error in invalid]}
    if node_count(document) > NODE_LIMIT:
        return {"errors": [{"type": "MAX_NODE_LIMIT_EXCEEDED", "message": "This query requests too many nodes."}]}

    def resolve(source, info, **arguments):
        if info.field_name in hub.broken_fields:
            raise _error(None, f"{info.field_name} is not implemented")
        value = source[info.field_name]
        return value(**arguments) if callable(value) else value

    root = _Objects(hub).root()
    result = graphql.execute_sync(schema(hub.ghes), document, root, variable_values=variables, field_resolver=resolve)
    errors = []
    for error in result.errors or ():
        if error.original_error and not isinstance(error.original_error, graphql.GraphQLError):
            raise error.original_error
        errors.append({"message": error.message, "path": error.path, **(error.extensions or {})})
    return {"data": result.data, **({"errors": errors} if errors else {})}


def node_count(document):
    """As GitHub counts before it runs a query: every list at the size asked for, times those around it."""
    operation, *fragments = document.definitions
    by_name = {fragment.name.value: fragment for fragment in fragments}

    def below(node):
        if isinstance(node, graphql.FragmentSpreadNode):
            node = by_name[node.name.value]
        inner = sum(map(below, node.selection_set.selections)) if node.selection_set else 0
        arguments = getattr(node, "arguments", None) or ()
        sizes = [each.value.value for each in arguments if each.name.value in ("first", "last")]
        return int(sizes[0]) * (1 + inner) if sizes else inner

    return below(operation)


def _error(kind, message):
    return graphql.GraphQLError(message, extensions={"type": kind} if kind else None)


def _page(items, first=None, last=None, after=None, **_):
    if not 1 <= (first or last or 0) <= 100:
        raise _error("EXCESSIVE_PAGINATION", "You must provide a `first` or `last` value between 1 and 100.")
    start = max(len(items) - last, 0) if last else int(after or 0)
    end = min(start + (first or last), len(items))
    more = {"hasNextPage": end < len(items), "endCursor": str(end)}
    return {"totalCount": len(items), "nodes": items[start:end], "pageInfo": more}


def _connection(make, items):
    return lambda **paging: _page([make(item) for item in items()], **paging)


def _rule(rule):
    """From its shape in REST."""

    def camel(name):
        return re.sub("_(.)", lambda found: found[1].upper(), name)

    given = {camel(name): value for name, value in rule.get("parameters", {}).items()}
    if "allowedMergeMethods" in given:
        given["allowedMergeMethods"] = [method.upper() for method in given["allowedMergeMethods"]]
    kind = {"__typename": camel(f"_{rule['type']}_parameters")}
    return {"type": rule["type"].upper(), "parameters": given | kind if given else None}


def _progress(result):
    pending = result == "pending"
    return {"status": "IN_PROGRESS" if pending else "COMPLETED", "conclusion": None if pending else result.upper()}


def _workflow_run(run):
    workflow = {"name": run.workflow, "databaseId": crc32(run.workflow.encode()) >> 1}
    return {"databaseId": run.id, "event": run.event, "workflow": workflow}


class _Objects:
    def __init__(self, hub):
        self.hub = hub

    def root(self):
        return {
            "viewer": {"login": self.hub.login},
            "repository": lambda owner, name, **_: self.repository(f"{owner}/{name}"),
            "enqueuePullRequest": lambda input: self.enqueue(input),
            "markPullRequestReadyForReview": lambda input: self.mark_ready(input),
            "convertPullRequestToDraft": lambda input: self.mark_draft(input),
            "dequeuePullRequest": lambda input: self.dequeue(input),
        }

    def repository(self, name):
        hub = self.hub
        if name in hub.forks:
            own = {"nameWithOwner": name, "viewerPermission": "ADMIN", "parent": {"nameWithOwner": hub.repo}}
            no_issue = lambda number: self.numbered(number, {}, {})  # noqa: E731
            return self.repository(hub.repo) | own | {"isFork": True, "issueOrPullRequest": no_issue}
        if name.lower() != hub.repo.lower():
            if not any(issue.repo == name for issue in hub.elsewhere.values()):
                raise _error("NOT_FOUND", f"Could not resolve to a Repository with the name '{name}'.")
            return {"issueOrPullRequest": lambda number: self.numbered(f"{name}#{number}", hub.elsewhere, {})}
        permission = hub.people[hub.login].permission
        return {
            "nameWithOwner": hub.repo,
            "isFork": False,
            "parent": None,
            "viewerPermission": None if hub.token.startswith("ghs_") else permission.replace("none", "read").upper(),
            "defaultBranchRef": lambda: self.ref(hub.default_branch),
            "mergeCommitAllowed": "merge" in hub.merge_methods,
            "squashMergeAllowed": "squash" in hub.merge_methods,
            "rebaseMergeAllowed": "rebase" in hub.merge_methods,
            "issueOrPullRequest": lambda number: self.numbered(number, hub.issues, hub.pulls),
            "issue": lambda number: self.numbered(number, hub.issues, {}),
            "issues": partial(self.listed, None),
            "milestone": lambda number: self.milestone(hub.milestones[number - 1]),
            "milestones": lambda query="", **paging: _page(
                [self.milestone(title) for title in hub.milestones if query.lower() in title.lower()], **paging
            ),
            "pullRequest": self.polled_pull,
            "pullRequests": _connection(self.pull, lambda: reversed(hub.pulls.values())),
            "ref": lambda qualifiedName: self.ref(qualifiedName.removeprefix("refs/heads/")),
            "collaborators": self.collaborators,
        }

    def numbered(self, number, issues, pulls):
        if number not in issues and number not in pulls:
            raise _error("NOT_FOUND", f"Could not resolve to an issue or pull request with the number of {number}.")
        return self.issue(issues[number]) if number in issues else self.pull(pulls[number])

    def milestone(self, title):
        return {"number": self.hub.milestones.index(title) + 1, "title": title, "issues": partial(self.listed, title)}

    def listed(self, milestone, states=None, labels=None, **paging):
        """Unlike REST, any one of the labels will do."""
        found = [
            issue
            for issue in self.hub.issues.values()
            if milestone in (None, issue.milestone)
            and (not states or issue.state.upper() in states)
            and (not labels or {*map(str.lower, labels)} & {*map(str.lower, issue.labels)})
        ]
        return _page([self.issue(issue) for issue in found], **paging)

    def collaborators(self, login=None, **paging):
        if not (self.hub.people[self.hub.login].writes and self.hub.lists_collaborators):
            raise _error("FORBIDDEN", "You do not have permission to view repository collaborators.")
        edges = [
            {"permission": person.permission.upper(), "node": {"login": name}}
            for name, person in self.hub.people.items()
            if person.permission != "none" and (login is None or name.lower() == login.lower())
        ]
        page = _page(edges, **paging)
        return page | {"edges": page["nodes"]}

    def written(self, author, body):
        actor = author and {"__typename": "Bot" if "[bot]" in author else "User", "login": author.removesuffix("[bot]")}
        return {"author": actor, "authorAssociation": self.hub.people[author].association, "body": body or ""}

    def issue(self, issue):
        hub = self.hub
        return self.written(issue.author, issue.body) | {
            "__typename": "Issue",
            "number": issue.number,
            "title": issue.title,
            "url": f"https://github.com/{issue.repo}/issues/{issue.number}",
            "state": issue.state.upper(),
            "stateReason": issue.reason and issue.reason.upper(),
            "repository": {"nameWithOwner": issue.repo},
            "milestone": issue.milestone and {"title": issue.milestone},
            "labels": _connection(lambda name: {"name": name}, lambda: issue.labels),
            "assignees": _connection(lambda login: {"login": login}, lambda: issue.assignees),
            "comments": _connection(self.said, lambda: hub.comments(issue.number)),
            "parent": lambda: (parent := hub.issue(issue.parent)) and self.issue(parent),
            "subIssues": _connection(self.issue, lambda: hub.children(issue)),
            "blockedBy": _connection(self.issue, lambda: filter(None, map(hub.issue, issue.blocked_by))),
            "closedByPullRequestsReferences": _connection(
                self.pull,
                lambda: [p for p in hub.pulls.values() if issue.number in p.closes and p.base == hub.default_branch],
            ),
        }

    def polled_pull(self, number):
        fields, pull = self.numbered(number, {}, self.hub.pulls), self.hub.pulls[number]
        if pull.merge_lag:
            pull.merge_lag -= 1
            return fields | {"state": "OPEN", "merged": False, "mergeCommit": None}
        if pull.unknown_polls:
            pull.unknown_polls -= 1
            return fields | {"mergeable": "UNKNOWN", "mergeStateStatus": "UNKNOWN"}
        return fields

    def pull(self, pull):
        hub = self.hub
        return {
            "__typename": "PullRequest",
            "id": f"PR_{pull.number}",
            "number": pull.number,
            "title": pull.title,
            "url": f"https://github.com/{hub.repo}/pull/{pull.number}",
            "repository": {"nameWithOwner": hub.repo},
            "state": pull.state.upper(),
            "isDraft": pull.draft,
            "merged": pull.state == "merged",
            "mergeCommit": pull.merge_commit and {"oid": pull.merge_commit},
            "baseRefName": pull.base,
            "baseRef": lambda: self.ref(pull.base),
            "headRefOid": pull.head,
            "mergeable": lambda: "CONFLICTING" if hub.conflicts(pull) else "MERGEABLE",
            "mergeStateStatus": lambda: hub.standing(pull)[0],
            "reviewDecision": lambda: hub.review_decision(pull),
            "isMergeQueueEnabled": hub.protection(pull.base).queue,
            "mergeQueueEntry": {"state": "QUEUED"} if pull in hub.queue else None,
            "commits": _connection(lambda sha: {"commit": self.commit(sha, pull)}, lambda: [self.shown_head(pull)]),
            "files": _connection(
                lambda change: {"path": change[1], "changeType": _CHANGES.get(change[0], "MODIFIED")},
                lambda: hub.changes(pull),
            ),
            "updatedAt": MOMENT,  # GitHub's does not move for everything, so ours moves for nothing
            "labels": _connection(lambda name: {"name": name}, lambda: pull.labels),
            "comments": _connection(self.said, lambda: hub.comments(pull.number)),
            "reviews": _connection(self.review, lambda: hub.shown_reviews(pull)),
            "latestOpinionatedReviews": lambda writersOnly=False, **paging: _page(  # the last release asks for it
                [self.review(each) for each in hub.opinions(pull) if hub.people[each.author].writes or not writersOnly],
                **paging,
            ),
            "reviewThreads": _connection(self.thread, lambda: hub.threads(pull)),
            "timelineItems": _connection(self.dismissal, lambda: [each for each in pull.reviews if each.dismissed_as]),
        }

    def shown_head(self, pull):
        if not pull.stale_polls:
            return pull.head
        pull.stale_polls -= 1
        return pull.previous_head

    def said(self, said):
        """A comment of either kind, or a review."""
        identity = {"id": f"N_{said.id}", "databaseId": said.id, "fullDatabaseId": str(said.id)}
        dates = {"createdAt": moment_of(said), "updatedAt": moment_of(said, edited=True)}
        return self.written(said.author, said.body) | identity | dates | {"isMinimized": said.minimized}

    def review(self, review):
        submitted = None if review.state == "PENDING" else moment_of(review)
        return self.said(review) | {"state": review.state, "submittedAt": submitted}

    def dismissal(self, review):
        fields = {"previousReviewState": review.dismissed_as, "review": self.review(review)}
        return fields | {"__typename": "ReviewDismissedEvent"}

    def thread(self, thread):
        def comment(said):
            state = "PENDING" if said.review.state == "PENDING" else "SUBMITTED"
            fields = {"diffHunk": thread.hunk, "state": state, "pullRequestReview": self.review(said.review)}
            return self.said(said) | fields

        return {
            "isResolved": thread.resolved,
            "isOutdated": thread.outdated,
            "path": thread.path,
            "line": None if thread.outdated else thread.line,
            "originalLine": thread.line,
            "comments": _connection(comment, lambda: thread.comments),
        }

    def ref(self, branch):
        if branch not in self.hub.branches:
            return None
        rules = self.hub.protection(branch)
        classic = {
            "requiredStatusCheckContexts": rules.checks,
            "requiresLinearHistory": "merge" not in rules.methods,
            "requiresSignatures": rules.signatures,
            "requiresConversationResolution": rules.conversations,
            "requiredApprovingReviewCount": rules.reviews,
        }
        for_admins = {"requiredDeploymentEnvironments": rules.deployments, "lockBranch": rules.locked}
        is_admin = self.hub.people[self.hub.login].permission == "admin"
        return {
            "name": branch,
            "target": self.commit(self.hub.branches[branch]),
            "refUpdateRule": classic if rules.classic else None,
            "branchProtectionRule": for_admins if rules.classic and is_admin else None,
            "rules": _connection(_rule, lambda: [] if rules.classic else Shapes(self.hub, "").rules(rules)),
        }

    def commit(self, sha, pull=None):
        hub = self.hub
        return {
            "__typename": "Commit",
            "oid": sha,
            "history": _connection(self.commit, lambda: hub.bare.git("rev-list", "-3", sha).split()),
            "statusCheckRollup": lambda: self.rollup(hub.jobs_of(sha), hub.protection(pull and pull.base).checks),
            "checkSuites": lambda **paging: _page(self.suites(sha), **paging),
        }

    def suites(self, sha):
        idle_app = {"status": "QUEUED", "conclusion": None, "workflowRun": None}
        suites = [_progress(result) | {"workflowRun": _workflow_run(run)} for run, result in self.hub.runs_of(sha)]
        return [self.guarded(suite) for suite in (idle_app, *suites)]

    def rollup(self, jobs, required):
        if not jobs:
            return None
        results = {job.result for job in {(job.name, job.workflow, job.event): job for job in jobs}.values()}
        results -= {"success", "neutral", "skipped"}
        state = "FAILURE" if results - {"pending"} else "PENDING" if results else "SUCCESS"
        return {"state": state, "contexts": _connection(lambda job: self.context(job, required), lambda: jobs)}

    def context(self, job, required):
        url = f"https://ci.example.invalid/{job.id}"
        common = {"isRequired": lambda **_: job.name in required}
        if job.status:
            fields = {"context": job.name, "state": job.result.upper(), "targetUrl": url, "description": job.summary}
            return common | fields | {"__typename": "StatusContext", "createdAt": MOMENT}
        run = job.workflow and _workflow_run(self.hub.run_of(job))
        fields = {
            "__typename": "CheckRun",
            "databaseId": job.id,
            "name": job.name,
            **_progress(job.result),
            "detailsUrl": url,
            "title": None,
            "summary": job.summary,
            "checkSuite": {"app": {"slug": "github-actions" if run else "other-ci"}, "workflowRun": run},
        }
        return self.guarded(common | fields)

    def guarded(self, node):
        return (
            _error("FORBIDDEN", "Resource not accessible by personal access token") if self.hub.fine_grained else node
        )

    def mark_draft(self, wanted):
        if not self.hub.has_drafts:
            return _error("UNPROCESSABLE", "Draft pull requests are not supported in this repository.")
        self.hub.pulls[int(wanted["pullRequestId"].removeprefix("PR_"))].draft = True
        return {"clientMutationId": None}

    def mark_ready(self, wanted):
        pull = self.hub.pulls[int(wanted["pullRequestId"].removeprefix("PR_"))]
        pull.draft = False
        self.hub.trigger(pull, "ready_for_review")
        return {"clientMutationId": None}

    def dequeue(self, wanted):
        self.hub.queue.remove(self.hub.pulls[int(wanted["id"].removeprefix("PR_"))])
        return {"clientMutationId": None}

    def enqueue(self, wanted):
        pull = self.hub.pulls[int(wanted["pullRequestId"].removeprefix("PR_"))]
        try:
            self.hub.enqueue(pull, wanted.get("expectedHeadOid"))
        except Rejected as rejected:
            raise _error("UNPROCESSABLE", rejected.message) from None
        return {"mergeQueueEntry": {"state": "QUEUED"}}
