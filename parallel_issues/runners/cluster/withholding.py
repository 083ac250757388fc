"""A job's commits travel through the remote before the orchestrator's guard sees them. These must not."""

from functools import partial

from parallel_issues.config.settings import Settings
from parallel_issues.errors import Refusal
from parallel_issues.model.diff import GuardRule, Objection
from parallel_issues.model.job import Job, Outcome
from parallel_issues.structs import replace
from parallel_issues.system.checkout import UserCheckout
from parallel_issues.system.diffs import GitDiffs
from parallel_issues.system.remote import Remote
from parallel_issues.system.secrets import Secrets

_LARGEST_PUSHED = 100 << 20  # GitHub refuses a push with a larger file


def secrets_of(remote: Remote, settings: Settings) -> Secrets:
    return Secrets(remote.git.root, settings.copy, [remote.credentials.get("GH_TOKEN", "")])


def fit_to_send(remote: Remote, settings: Settings, job: Job, outcome: Outcome) -> Outcome:
    """With a head in which each file that cannot be sent is as the job found it. The same head each time."""
    git, head, published = UserCheckout(remote.git.root), outcome.head, [job.start]
    if head is None or head == job.start:
        return outcome
    diffs = GitDiffs(git, partial(secrets_of, remote, settings))
    large = (each.path for each in diffs.changes(job.start, head) if each.new and each.new.size > _LARGEST_PUSHED)
    withheld = (*diffs.leaks(head, published), *(Objection(GuardRule.LARGE_FILE, path) for path in large))
    published += filter(None, [job.base])
    if not withheld:
        return replace(outcome, head=diffs.fold(head, published))
    names = {objection.path for objection in withheld}
    paths = [path for path in git.changed_files(job.start, head) if diffs.masked(path) in names or path in names]
    rest = diffs.squash(head, published, git.overlay(git.tree(head), job.start, paths))
    return replace(outcome, head=rest, withheld=withheld, gates=())


def refuse_secrets(remote: Remote, settings: Settings, job: Job) -> None:
    """What a job starts from may have a person's commits, which no worker has looked at."""
    if job.base and job.base != job.start:
        diffs = GitDiffs(remote.git, partial(secrets_of, remote, settings))
        if diffs.has_secret(job.start, [job.base]):
            raise Refusal("its commits hold a secret, which has to be taken out on its branch")
