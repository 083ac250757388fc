"""Setting the scene, and what people do while the product runs."""

from dataclasses import replace
from functools import wraps

from tests.support.fake_github.records import Comment, Issue, Job, Person, Protection, Pull, Review, next_id
from tests.support.fake_github.server import Server


def _action(method):
    @wraps(method)
    def between_requests(self, *args, **options):
        with self.lock:
            self.follow_branches()
            return method(self, *args, **options)

    return between_requests


class FakeGitHub(Server):
    """`maintainer` owns the token and `colleague` has write access too. Anyone else is a stranger until added."""

    def __init__(self, bare, repo="acme/shop"):
        super().__init__(bare, repo)
        self.add_person("colleague")

    def add_person(self, login, permission="write", association="COLLABORATOR"):
        with self.lock:
            self.people[login] = Person(permission, association)

    def add_issue(
        self, number, title="An issue", body="", *, labels=(), state="open", parent=None, blocked_by=(),
        author="maintainer", comments=(), milestone=None, repo=None, assignees=(),
    ):  # fmt: skip
        """`state` is open, closed, not_planned or duplicate. Links name one in another `repo` as `owner/name#7`.

        A comment is a Comment, an (author, body) pair, or the maintainer's text.
        """
        issue = Issue(repo or self.repo, number, title, body, author, labels=list(labels), milestone=milestone)
        issue.parent, issue.blocked_by, issue.assignees = parent, list(blocked_by), list(assignees)
        if state != "open":
            issue.state, issue.reason = "closed", "completed" if state == "closed" else state
        with self.lock:
            if repo:
                self.elsewhere[f"{repo}#{number}"] = issue
                return issue
            self.issues[number] = issue
            self.labels.update(labels)
            if milestone and milestone not in self.milestones:
                self.milestones.append(milestone)
            for comment in comments:
                said = (self.login, comment) if isinstance(comment, str) else comment
                self.comments(number).append(said if isinstance(said, Comment) else Comment(*said))
        return issue

    @_action
    def transfer(self, number, repo="acme/elsewhere", to=77):
        moved = replace(self.issues.pop(number), repo=repo, number=to, parent=None)
        self.transferred[number] = self.elsewhere[f"{repo}#{to}"] = moved

    @_action
    def delete(self, number):
        self.issues.pop(number, None)
        self.deleted.add(number)

    def protect(self, branch=None, **rules):
        """By a ruleset, or with `classic=True`. `Protection` lists the rules."""
        self.protections[branch or self.default_branch] = Protection(**rules)

    @_action
    def add_pull(self, files, body="", *, number=None, branch=None, base=None, author="colleague", fork=None, **more):
        """Someone else's pull request, which changes `files` (path to text). `fork` is an OWNER/NAME."""
        number, base = number or self.next_number(), base or self.default_branch
        branch, title = branch or f"{author}/change-{number}", more.pop("title", "A change")
        head = self.bare.commit_files(self.branches[base], files, title, author)
        if not fork:
            self.bare.git("update-ref", f"refs/heads/{branch}", head)
        return self.register(Pull(number, title, body, branch, base, head, author, fork, **more))

    @_action
    def push(self, to, files, message="A change by a person", author="colleague"):
        """Commit `files` (path to text, or None to delete) to a branch, new or not, or to a pull request by number."""
        branch = self.pulls[to].branch if isinstance(to, int) else to
        parent = self.branches.get(branch) or self.branches.get(self.default_branch)
        commit = self.bare.commit_files(parent, files, message, author)
        self.bare.git("update-ref", f"refs/heads/{branch}", commit, self.branches.get(branch, ""))
        self.follow_branches()
        return commit

    @_action
    def merge(self, number, method="squash", by="colleague"):
        """As an admin would, whatever the rules."""
        assert self.pulls[number].state == "open"
        return self.land(self.pulls[number], method, by)

    @_action
    def close(self, number, reason="completed"):
        (self.pulls.get(number) or self.issues[number]).state = "closed"
        if number in self.issues:
            self.issues[number].reason = reason

    @_action
    def comment(self, number, body, author="colleague"):
        """A bot is an author whose name ends in `[bot]`."""
        self.comments(number).append(Comment(author, body))
        return self.comments(number)[-1]

    @_action
    def review(self, number, state="APPROVED", body="", *, author="colleague", threads=()):
        """`state` is APPROVED, CHANGES_REQUESTED, COMMENTED, DISMISSED or PENDING."""
        pull, review = self.pulls[number], Review(author, state.upper(), body, list(threads))
        assert author != pull.author or review.state not in ("APPROVED", "CHANGES_REQUESTED"), "it is their own"
        review.diff = self.judged_diff(pull)
        pull.reviews.append(review)
        pull.requested = [name for name in pull.requested if name != author]
        for thread in threads:
            thread.comments = [Comment(author, thread.body, review=review)]
            for said in thread.replies:
                self.add_to_thread(pull, thread, *said)
        return review

    @_action
    def reply(self, number, thread, body, author="colleague"):
        return self.add_to_thread(self.pulls[number], thread, author, body)

    @_action
    def dismiss(self, review):
        review.dismissed_as, review.state = review.state, "DISMISSED"

    @_action
    def reword(self, said, body):
        """Edit a comment or a review."""
        said.body, said.edits = body, said.edits + 1

    @_action
    def set_status(self, commit, name, state):
        """As an outside service would."""
        others = [job for job in self.jobs.get(commit, ()) if job.name != name]
        self.jobs[commit] = [*others, Job(name, state, status=True, id=next_id())]

    @_action
    def finish_ci(self, result="success"):
        """Every job so far that is late or slow shows its result now. One that is `pending` ends as `result`."""
        for pull in self.pulls.values():
            pull.stale_polls = 0
            self.jobs_of(pull.head, poll=False)
        for job in (job for jobs in self.jobs.values() for job in jobs):
            job.appears_after = job.pending_for = 0
            job.result = result if job.result == "pending" else job.result

    @_action
    def drain_queue(self, method="squash", lag=0):
        """For `lag` polls each shows as neither queued nor merged."""
        while self.queue:
            pull = self.queue.pop(0)
            if not self.conflicts(pull):
                self.land(pull, method, "github-merge-queue[bot]")
                pull.merge_lag = lag

    @_action
    def eject(self, number):
        self.queue.remove(self.pulls[number])

    def git(self, *arguments):
        return self.bare.git(*arguments)

    def pull_for(self, issue):
        """The newest pull request that says it closes the issue, or None."""
        with self.lock:
            return next((pull for pull in reversed(self.pulls.values()) if issue in pull.closes), None)
