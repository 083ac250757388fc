"""The words for notices."""

from collections import defaultdict

from parallel_issues.model.notices import SAVED_WORK, Notice, NoticeKind
from parallel_issues.model.run import Snapshot
from parallel_issues.planning.names import backticked, key_names

_SENTENCES = {
    NoticeKind.STASH_SAVED: "The agent left work in its stash, so its change may lack it. It is saved on {names}.",
    NoticeKind.STRAY_BRANCH_SAVED: (
        "The agent left commits on another branch. They are not part of its change, and are saved on {names}."
    ),
    NoticeKind.STRANGERS_WROTE: (
        "{names} wrote on the pull request with no write access and no place in `trusted_bots`, so the agent was not "
        "shown that. Read it there, and repeat what the agent should act on."
    ),
    NoticeKind.TARGET_HAS_DROPPED: (
        "{names} was rewritten during the run, and this work landed on top of {detail}, which was dropped from it. "
        "Before you merge the target, leave that commit behind with `git rebase --onto BASE {detail} TARGET`."
    ),
    NoticeKind.HOST_REFUSED: "The sandbox refused {names}. If the work needs that, add it to `sandbox_hosts`.",
    NoticeKind.CHECKOUT_CHANGED: (
        "{names} changed in your own checkout while the agent worked. If that was not you, the agent wrote there by "
        "a full path, and that edit is not part of its work. See `git diff` in your checkout."
    ),
    NoticeKind.IGNORED_SOURCES: (
        ".gitignore hides {names}, so that was left out of the commit and of the check. It is kept on the branch "
        "{detail}. If it belongs in the repository, add it with `git add --force`, or mend .gitignore."
    ),
    NoticeKind.WITHHELD: (
        "A worker did not send the agent's changes to {names}, for a secret or for their size, so that part has to be "
        "done again. As the agent left it, {detail}."
    ),
    NoticeKind.STARTED_FRESH: "It was started afresh. Its earlier work is on the branch {names}.",
    NoticeKind.NO_DRAFTS: "This repository has no drafts, so the pull request was opened as ready for review.",
    NoticeKind.NOT_ADDED: "{names} of `[pr]` could not be added to the pull request: {detail}.",
    NoticeKind.FLAKY_CHECK: "{names} did not pass in CI at first, and passed when it was run again on the same commit.",
    NoticeKind.MERGED_IN_VAIN: (
        "Its pull request #{detail} was merged into a branch that will not reach the target, so it needs a new one."
    ),
    NoticeKind.LANDED_WITH_CHILD: "It landed with {detail}, which was stacked on it and merged first.",
    NoticeKind.CLOSED_WITH_BASE: "Its pull request #{detail} was closed with its base branch, so it needs a new one.",
    NoticeKind.LEADS_TO_CHECKOUT: (
        "{names} in the worktree leads back to your checkout ({detail}), so the check may test your files and not "
        "the agent's. Have `setup` install it afresh, and do not copy or link it."
    ),
}


def notice_text(notice: Notice) -> str:
    if notice.kind in SAVED_WORK and notice.detail:
        return _SENTENCES[notice.kind].format(names=f"{backticked(notice.names)} on the worker {notice.detail}")
    return _SENTENCES[notice.kind].format(names=backticked(notice.names), detail=notice.detail)


def notice_lines(snapshot: Snapshot) -> list[str]:
    """One that several tasks have is given once."""
    keys = defaultdict(list)
    for state in snapshot.tasks:
        for notice in state.notices:
            keys[notice].append(state.key)
    of_run = [notice_text(notice) for notice in snapshot.run.notices if notice not in keys]
    return of_run + [f"{key_names(snapshot.plan, tasks)}: {notice_text(notice)}" for notice, tasks in keys.items()]
