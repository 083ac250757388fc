"""The fake's settings and state, and GitHub's rules for changing it."""

import threading
from collections import Counter, defaultdict
from dataclasses import replace

from tests.support.fake_github.bare import Bare
from tests.support.fake_github.records import (
    Comment,
    Commit,
    Job,
    Person,
    Protection,
    Pull,
    Rejected,
    Review,
    WorkflowRun,
    closed_by,
    next_id,
)

BODY_LIMIT = 65_536


class Hub:
    def __init__(self, bare, repo):
        self.repo = repo
        self.bare = Bare(bare)
        self.lock = threading.RLock()

        # Settings, which a test may change at any time.
        self.token = "ghp_madeUpTokenForTheFakeGitHub0123456789"
        self.login = "maintainer"  # whose token it is
        self.people = defaultdict(Person, {self.login: Person("write", "MEMBER")})
        self.merge_methods = ["merge", "squash", "rebase"]
        self.ci = lambda commit: [Job()]  # called once for each commit that is asked about
        self.ci_events = set()  # `edited` and `ready_for_review` start CI again if they are in here
        self.stale_polls = 0  # for this many polls, a PR's new head shows the previous commit's checks
        self.unknown_polls = 0  # for this many polls after its base has moved, a PR's merge state is UNKNOWN
        self.may_rerun = True  # the token has write access to Actions
        self.admins_bypass = False  # the merge call heeds no rule, as with an administrator's token
        self.base_modified = 0  # this many merges get the passing 405
        self.ghes = False  # no sub-issues, dependencies or merge queue
        self.fine_grained = False  # the token cannot read check runs
        self.lists_collaborators = True  # without, the token can still ask about one person at a time
        self.free_plan = False  # rulesets and protection answer 403
        self.deletes_merged_branches = False  # and then retargets the pull requests into them
        self.has_drafts = True  # private repositories on a free plan have none
        self.naming = lambda branch: []  # the rules that apply to a branch because of its name
        self.broken_fields = set()  # GraphQL fields that answer with an error

        self.issues, self.pulls = {}, {}
        self.forks = {}  # by OWNER/NAME, each a Bare
        self.elsewhere = {}  # other repositories' issues, by `owner/name#number`
        self.transferred, self.deleted = {}, set()
        self.labels, self.milestones = set(), []
        self.teams = set()
        self.protections = {}
        self.merges, self.queue = [], []  # of Pull
        self.jobs, self.runs = {}, defaultdict(list)  # by commit
        self.reruns = []  # of WorkflowRun
        self.discussion = defaultdict(list)
        self.branches = {}
        self._polls, self._polled = Counter(), set()
        self.default_branch = self.bare.git("symbolic-ref", "--short", "HEAD")
        self.follow_branches()

    def comments(self, number):
        return self.discussion[number]

    def issue(self, ref):
        return self.issues.get(ref) or self.elsewhere.get(ref)

    def children(self, issue):
        return [each for each in (*self.issues.values(), *self.elsewhere.values()) if self.issue(each.parent) is issue]

    def next_number(self):
        return max([0, *self.issues, *self.pulls, *self.transferred, *self.deleted]) + 1

    def protection(self, branch):
        return self.protections.get(branch) or Protection()

    def follow_branches(self):
        """Take in whatever has been pushed since the last look."""
        before, self.branches = self.branches, self.bare.branches()
        for pull in self.pulls.values():
            if pull.state != "open" or (pull.fork and pull.fork not in self.forks):
                continue
            heads = self.heads_in(pull.fork)
            if before.get(pull.base) != self.branches.get(pull.base):
                pull.unknown_polls = self.unknown_polls
            if pull.branch not in heads or pull.base not in self.branches:
                pull.state = "closed"
                pull.events += ["base_ref_deleted" if pull.branch in heads else "head_ref_deleted", "closed"]
            elif pull.head != heads[pull.branch]:
                pull.previous_head, pull.head = pull.head, heads[pull.branch]
                pull.stale_polls = self.stale_polls
                self.bare.git("update-ref", f"refs/pull/{pull.number}/head", pull.head)
            for review in pull.reviews:
                if (
                    pull.state == "open"
                    and review.state == "APPROVED"
                    and review.diff not in ("", self.judged_diff(pull))
                ):
                    review.dismissed_as, review.state = review.state, "DISMISSED"
        self.queue[:] = [p for p in self.queue if p.state == "open" and before.get(p.branch) == p.head]
        old, new = before.get(self.default_branch), self.branches.get(self.default_branch)
        if old and new and old != new:
            self._close_issues(closed_by(self.bare.git("log", "--format=%B", f"{old}..{new}")))

    def heads_in(self, fork):
        """A fork's commits can be read in its parent too."""
        if fork is None:
            return self.branches
        self.bare.git("fetch", "-q", str(self.forks[fork].path), f"+refs/heads/*:refs/forks/{fork}/*")
        return self.forks[fork].branches()

    def count_polls(self):
        """Called after each request, so that one request is one poll however often it reads a commit."""
        self._polls.update(self._polled)
        self._polled.clear()

    def jobs_of(self, sha, poll=True):
        """The commit's jobs as they show now."""
        if sha not in self.jobs:
            pull = next((pull for pull in self.pulls.values() if sha in (pull.head, pull.previous_head)), None)
            if self.ci is None or (pull and self.conflicts(pull)):  # a conflict starts no workflow
                return []
            self._start_ci(sha, self.ci(Commit(sha, pull, self.bare)) or ())
        if poll:
            self._polled.add(sha)
        polls = self._polls[sha]
        return [
            job if polls >= job.appears_after + job.pending_for else replace(job, result="pending")
            for job in self.jobs[sha]
            if polls >= job.appears_after
        ]

    def retitle(self, number, title):
        self.pulls[number].title = title
        self.trigger(self.pulls[number], "edited")

    def trigger(self, pull, event):
        """The earlier runs show until the new ones appear, which is after one poll at the earliest."""
        if event in self.ci_events and pull.head in self.jobs:
            polls = self._polls[pull.head] + 1
            number = 1 + max((run.run for run in self.runs[pull.head]), default=0)
            jobs = self.ci(Commit(pull.head, pull, self.bare)) or ()
            self._start_ci(
                pull.head, [replace(job, run=number, appears_after=polls + job.appears_after) for job in jobs]
            )

    def _start_ci(self, sha, given):
        jobs = [replace(job, id=next_id()) for job in given if isinstance(job, Job)]
        runs = [run for run in given if isinstance(run, WorkflowRun)]
        for job in jobs:
            if job.workflow and not job.status and not any(run.has(job) for run in runs):
                runs.append(WorkflowRun(job.workflow, event=job.event, run=job.run))
        self.jobs.setdefault(sha, []).extend(jobs)
        self.runs[sha] += [replace(run, id=next_id()) for run in sorted(runs, key=lambda run: run.run)]

    def runs_of(self, sha):
        """Those that show now, each with its result."""
        jobs = self.jobs_of(sha)
        return [(run, run.shown(jobs)) for run in self.runs.get(sha, ()) if run.result or any(map(run.has, jobs))]

    def run_of(self, job):
        runs = (
            run for sha, jobs in self.jobs.items() if job.id in {each.id for each in jobs} for run in self.runs[sha]
        )
        return next((run for run in runs if run.has(job)), None)

    def rerun(self, sha, run):
        """Its failed and cancelled jobs are replaced, and the old ones still show in the next poll."""
        if not self.may_rerun:
            raise Rejected(403, "Resource not accessible by personal access token")
        if run.shown(self.jobs_of(sha, poll=False)) == "pending":
            raise Rejected(403, "This workflow is already running")
        if run.result == "startup_failure":
            raise Rejected(403, "This workflow run cannot be retried")
        latest = {job.name: job for job in self.jobs[sha] if run.has(job)}.values()
        again = {"appears_after": self._polls[sha] + 1, "pending_for": 0}
        self.jobs[sha] += [
            replace(job, result=job.on_rerun or job.result, id=next_id(), **again)
            for job in latest
            if job.result not in ("success", "neutral", "skipped")
        ]
        run.attempt, run.result = run.attempt + 1, None
        self.reruns.append(run)

    def conflicts(self, pull):
        return pull.state == "open" and self.bare.merged_tree(self.branches[pull.base], pull.head) is None

    def changes(self, pull):
        return self.bare.changes(pull.merged_onto or self.branches[pull.base], pull.head)

    def judged_diff(self, pull):
        """What an approval holds for. Empty where it holds for any."""
        if not self.protection(pull.base).dismisses_stale:
            return ""
        return self.bare.git("diff", f"{self.branches[pull.base]}...{pull.head}")

    def opinions(self, pull):
        stated = [review for review in pull.reviews if review.state not in ("COMMENTED", "PENDING")]
        return list({review.author: review for review in stated}.values())

    def shown_reviews(self, pull):
        """A review that is not yet submitted shows to its author alone."""
        return [review for review in pull.reviews if review.state != "PENDING" or review.author == self.login]

    def threads(self, pull):
        return [thread for review in self.shown_reviews(pull) for thread in review.threads]

    def add_to_thread(self, pull, thread, author, body):
        """Each reply is a review of its own, with no text. It leaves a resolved thread resolved."""
        pull.reviews.append(Review(author, "COMMENTED", "", []))
        thread.comments.append(Comment(author, self.within_limits(body), review=pull.reviews[-1]))
        return thread.comments[-1]

    def review_decision(self, pull):
        needed = self.protection(pull.base).reviews
        states = [review.state for review in self.opinions(pull) if self.people[review.author].writes]
        if not needed:
            return None
        if "CHANGES_REQUESTED" in states:
            return "CHANGES_REQUESTED"
        return "APPROVED" if states.count("APPROVED") >= needed else "REVIEW_REQUIRED"

    def standing(self, pull):
        """`mergeStateStatus`, and why the PR cannot merge, if so."""
        if pull.state != "open":
            return "UNKNOWN", "Pull Request is not mergeable"
        if self.conflicts(pull):
            return "DIRTY", "Pull Request is not mergeable"
        if pull.draft:
            return "DRAFT", "Pull Request is still a draft"
        rules = self.protection(pull.base)
        if rules.strict and self.bare.commits(pull.head, self.branches[pull.base]):
            return "BEHIND", "Head branch is out of date"
        jobs = self.jobs_of(pull.head, poll=False)
        passed = {job.name: job.result in ("success", "neutral", "skipped") for job in jobs}
        if unmet := [name for name in rules.checks if not passed.get(name)]:
            return "BLOCKED", f'Required status check "{unmet[0]}" is expected.'
        if self.review_decision(pull) not in (None, "APPROVED"):
            return "BLOCKED", f"At least {rules.reviews} approving review is required by reviewers with write access."
        if rules.locked or rules.deployments or (rules.signatures and not self.is_signed(pull)):
            return "BLOCKED", "Repository rule violations found"
        if rules.conversations and any(not thread.resolved for review in pull.reviews for thread in review.threads):
            return "BLOCKED", "A conversation must be resolved before this pull request can be merged."
        return "CLEAN" if all(passed.values()) else "UNSTABLE", None

    def is_signed(self, pull):
        commits = self.bare.commits(self.branches[pull.base], pull.head)
        return all("\ngpgsig " in self.bare.git("cat-file", "commit", commit) for commit in commits)

    def require_write_access(self):
        if not self.people[self.login].writes:
            raise Rejected(403, "Resource not accessible by personal access token")

    def within_limits(self, body, title=""):
        if len(body or "") > BODY_LIMIT or len(title) > 256:
            raise Rejected(422, "Validation Failed", f"body is too long (maximum is {BODY_LIMIT} characters)")
        return body

    def open_pull(self, branch, base, title, body, author, draft=False, fork=None):
        heads = self.heads_in(fork)
        self.within_limits(body, title)
        if branch not in heads or base not in self.branches or not title:
            raise Rejected(422, "Validation Failed", "head, base or title is invalid")
        if any((p.branch, p.base, p.state, p.fork) == (branch, base, "open", fork) for p in self.pulls.values()):
            raise Rejected(422, "Validation Failed", f"A pull request already exists for {branch}.")
        if draft and not self.has_drafts:
            raise Rejected(422, "Validation Failed", "Draft pull requests are not supported in this repository.")
        if not self.bare.commits(self.branches[base], heads[branch]):
            raise Rejected(422, "Validation Failed", f"No commits between {base} and {branch}")
        pull = Pull(self.next_number(), title, body, branch, base, heads[branch], author, fork, draft)
        return self.register(pull)

    def register(self, pull):
        self.pulls[pull.number] = pull
        self.bare.git("update-ref", f"refs/pull/{pull.number}/head", pull.head)
        return pull

    def merge_by_api(self, pull, sha, method, title, message):
        self.require_write_access()
        rules = self.protection(pull.base)
        if pull.state == "open" and sha not in (None, pull.head):
            raise Rejected(409, "Head branch was modified. Review and try the merge again.")
        if pull.stack:
            raise Rejected(405, "A stacked pull request cannot be merged with this endpoint.")
        state, obstacle = self.standing(pull)
        if obstacle and not (self.admins_bypass and state in ("BLOCKED", "BEHIND")):
            raise Rejected(405, obstacle)
        if rules.queue:
            raise Rejected(405, "Changes must be made through the merge queue")
        if method not in self.merge_methods or method not in rules.methods:
            raise Rejected(405, f"{method.title()} merges are not allowed on this repository.")
        if self.base_modified:
            self.base_modified -= 1
            raise Rejected(405, "Base branch was modified. Review and try the merge again.")
        return self.land(pull, method, self.login, title, message)

    def enqueue(self, pull, sha):
        self.require_write_access()
        if not self.protection(pull.base).queue:
            raise Rejected(422, f"No merge queue found for branch '{pull.base}'")
        if sha not in (None, pull.head):
            raise Rejected(422, "Expected head oid does not match the head of the pull request")
        if obstacle := "Pull request is already in the queue" if pull in self.queue else self.standing(pull)[1]:
            raise Rejected(422, obstacle)
        self.queue.append(pull)

    def land(self, pull, method, by, title=None, message=None):
        base = self.branches[pull.base]
        tree = self.bare.merged_tree(base, pull.head)
        if message is None:
            message = self.bare.git("log", "--reverse", "--format=%B", f"{base}..{pull.head}")
        text = f"{title or f'{pull.title} (#{pull.number})'}\n\n{message}"
        if method == "rebase":
            if not (commit := self.bare.rebase(base, pull.head)):
                raise Rejected(405, "This branch can't be rebased")
        else:
            commit = tree and self.bare.commit(tree, [base, pull.head] if method == "merge" else [base], text)
        if not commit:
            raise Rejected(405, "Pull Request is not mergeable")
        self.bare.git("update-ref", f"refs/heads/{pull.base}", commit, base)
        pull.state, pull.merge_commit, pull.merged_onto = "merged", commit, base
        pull.method, pull.merged_by = method, by
        if pull.base == self.default_branch:
            self._close_issues(pull.closes)
        if self.deletes_merged_branches and not pull.fork:
            self.delete_merged_branch(pull)
        self.follow_branches()
        self.merges.append(pull)
        return commit

    def delete_merged_branch(self, pull):
        """As GitHub's own button does. A branch that is deleted in any other way closes the pull requests into it."""
        for child in self.pulls.values():
            if child.state == "open" and child.base == pull.branch:
                child.base = pull.base
        self.bare.git("update-ref", "-d", f"refs/heads/{pull.branch}")

    def reopen(self, pull):
        if pull.state == "merged" or not {pull.base, pull.branch} <= set(self.branches):
            raise Rejected(422, "Validation Failed", "state cannot be changed. The branch has been deleted.")
        pull.state = "open"
        pull.events.append("reopened")

    def retarget(self, pull, base):
        """It starts no workflow."""
        if pull.state != "open":
            raise Rejected(422, "Validation Failed", "Cannot change the base branch of a closed pull request.")
        if base not in self.branches:
            raise Rejected(422, "Validation Failed", f"Proposed base branch '{base}' was not found")
        if not self.bare.commits(self.branches[base], pull.head):
            raise Rejected(422, "Validation Failed", f"There are no new commits between {base} and {pull.branch}")
        pull.base = base

    def _close_issues(self, numbers):
        """A keyword closes a pull request too."""
        for number in numbers:
            if (pull := self.pulls.get(number)) and pull.state == "open":
                pull.state = "closed"
            if (issue := self.issues.get(number)) and issue.state == "open":
                issue.state, issue.reason = "closed", "completed"
