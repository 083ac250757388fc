"""The words for each wait, ending and problem. `placeholders.fill` completes them."""

from parallel_issues.model.job import Ending
from parallel_issues.model.reasons import Awaited, ProblemKind

WAITS = {
    Awaited.DEPENDENCY: "{tasks} to land",
    Awaited.CLAIM: "{tasks}, which holds {names}",
    Awaited.PARENTS: "{tasks} to be ready, to be stacked on that",
    Awaited.OTHER_TASKS: "the other tasks to settle",
    Awaited.EARLIER_TASKS: "{tasks}, earlier in merge order",
    Awaited.CI: "CI",
    Awaited.PULL_REQUEST: "{forge} to show pull request #{pr}",
    Awaited.PUSHED_COMMIT: "{forge} to show the pushed commit",
    Awaited.RUNNING_CHECKS: "CI ({names})",
    Awaited.REQUIRED_CHECKS: "required checks that have not appeared ({names})",
    Awaited.WORKFLOW: "a workflow that has not finished",
    Awaited.WORKFLOW_APPROVAL: "a maintainer to approve its workflow on {forge} ({names})",
    Awaited.NEWER_RUN: "a newer run in place of cancelled checks ({names})",
    Awaited.RERUN: "a second run of failed checks ({names})",
    Awaited.FIRST_CHECK: "CI, which has reported no check",
    Awaited.ANY_CI: "any CI to appear",
    Awaited.SLOWER_CHECKS: "slower checks to appear",
    Awaited.END_OF_DRAFT: "the pull request to leave draft",
    Awaited.END_OF_REMARKS: "{more_names} to finish commenting",
    Awaited.IGNORED_REMARK: "word from {more_names}, as the agent handed in neither a reply nor a change",
    Awaited.SECOND_WORD: "{more_names} to approve, resolve the thread or write again",
    Awaited.NO_HOLD_LABEL: "the label {names} to be taken off",
    Awaited.SECOND_REVIEW: "{more_names} to review it again",
    Awaited.REQUIRED_REVIEW: "a required review",
    Awaited.BRANCH_RULE: "a rule of {target} that blocks the merge",
    Awaited.NAMED_RULE: "what the rules of {target} require: {rules}",
    Awaited.MERGE_STATE: "{forge} to work out whether it may be merged",
    Awaited.MERGE_ALLOWED: "{forge} to allow the merge ({detail})",
    Awaited.BASE_CHECK: "the check of the base, since its own check failed",
    Awaited.PROOF: "its proof on a fresh checkout, with the others that are green by then",
    Awaited.CLASHING_TASKS: "{tasks} to land: it passes alone, but not together with that work",
    Awaited.MESSAGE_HOOK: "the commit-msg hook to pass its message",
    Awaited.TITLE_CHECK: "{names} to run again on the new title",
    Awaited.MERGE_QUEUE: "the merge queue",
}
# Those that do not begin with "waiting for".
OTHER_WAITS = {
    Awaited.NEW_LOOK: "to be looked at again",
    Awaited.PARENT_MERGE: "a person has merged it into {tasks}, and it lands with that",
    Awaited.APPROVAL: "{detail}",
    Awaited.MERGE_CHECK: "proving it on a fresh checkout of {base}{with_tasks}",
    Awaited.BISECTION: "its batch failed on a fresh checkout: looking for the task that breaks it",
    Awaited.REST_OF_BATCH: "it breaks its batch on a fresh checkout, so the others go first",
}
ENDINGS = {
    Ending.CRASHED: "the agent failed",
    Ending.TIMED_OUT: "the agent timed out",
    Ending.STALLED: "the agent stalled",
    Ending.NO_WORKTREE: "its worktree could not be set up",
    Ending.LIMITED: "the agent hit a usage limit",
    Ending.OVERLOADED: "the model is overloaded",
    Ending.CAPPED: "the agent's account has reached its spending cap",
    Ending.NO_LOGIN: "the agent is not logged in",
    Ending.OVER_BUDGET: "the agent reached its share of the budget",
    Ending.STOPPED: "the agent was stopped",
    Ending.LOST: "the job was interrupted",
    Ending.UNSAVED: "its work could not be committed",
}
_UNDONE = (
    "Its work is on the branch {branch}. Have it built again with {retry}, or put it back yourself and run {resume}. "
    "If {target} has it in another form, say so with {accept}."
)
# The sentence, and the advice where the problem holds a task.
PROBLEMS = {
    ProblemKind.CHECK_FAILED: ("the check failed{gates}", ""),
    ProblemKind.MERGE_CHECK_FAILED: ("the check fails once it is merged with {base}, on a fresh checkout{gates}", ""),
    ProblemKind.FRESH_CHECK_FAILED: ("the check passed in its worktree, but fails on a fresh checkout{gates}", ""),
    ProblemKind.SETUP_FAILED: ("`setup` fails on a fresh checkout of its work", ""),
    ProblemKind.HOOK_REFUSED: ("a commit hook refused the change", ""),
    ProblemKind.UNFIT_DIFF: ("the change {objections}", ""),
    ProblemKind.PUSH_REFUSED: ("the pre-push hook refused it{because}", ""),
    ProblemKind.CI_FAILED: ("CI failed ({names})", ""),
    ProblemKind.CHANGES_REQUESTED: ("{more_names} asked for changes", ""),
    ProblemKind.COMMENTED: ("{more_names} commented on its pull request", ""),
    ProblemKind.SERIOUS_FINDINGS: ("review found {problems}", ""),
    ProblemKind.CONFLICT: ("it conflicts with newer commits on {target} in {more_names}", ""),
    ProblemKind.BASE_REWRITTEN: ("the history of {target} was rewritten", ""),
    ProblemKind.MERGED_DROPPED: ("its branch took in {detail}, a commit that has been dropped from {target}", ""),
    ProblemKind.MIGRATION_NUMBER_TAKEN: ("its new migration has the number of {names}, and needs the next one", ""),
    ProblemKind.PARENT_CHANGED: ("the work that it is stacked on has changed in {more_names}", ""),
    ProblemKind.PARENT_GONE: (
        "it was stacked on {named_tasks}, which is not going to land",
        "A person's commits are on its branch, so that is not rewritten. Take the other task up again, or push what "
        "`git rebase --onto {target} {stack_base} {branch}` gives. Then run {resume}.",
    ),
    ProblemKind.COMMIT_REFUSED: ("the commit-msg hook refuses its commit: {rule}", "{amend}, or {new_title}."),
    ProblemKind.MESSAGE_REFUSED: ("the commit-msg hook refuses the message to land: {rule}", "{edit}, or {new_title}."),
    ProblemKind.TITLE_REFUSED: ("the check {names} refuses its title: {rule}", "{edit}, or {new_title}."),
    ProblemKind.AGENT_BLOCKED: (
        "the agent stopped as blocked: {its_reason}",
        "Answer it with {tell}. Or clear what blocks it and run {retry}{or_accept}.",
    ),
    ProblemKind.QUESTION: ("the agent asks: {detail}", "Answer with {tell}."),
    ProblemKind.OPENED: (
        "a person opened it, and has not sent it on",
        "Go back in with {open}, or hand it to its agent with {retry}{or_accept}.",
    ),
    ProblemKind.TOLD: ("a person has sent it a message", ""),
    ProblemKind.STARTED_FRESH: ("a person has started it afresh", ""),
    ProblemKind.NEEDS_LEAVE: (
        "it needs a person's leave, as it {objections}",
        "Give leave with {accept}, or send it back to its agent with {retry}.",
    ),
    ProblemKind.REMARK_IGNORED: (
        "the agent handed in neither a reply nor a change for what {more_names} said",
        "Read {url}. Send it to the agent again with {retry}, or go on regardless with {accept}.",
    ),
    ProblemKind.CTRL_C: ("somebody pressed Ctrl-C in its pane", "Go on from where it was with {retry}."),
    ProblemKind.DISAGREEMENT: (
        "builder and reviewer disagree: {detail}",
        "Compare the views in the report. Side with the builder by {accept}, or send it back by {retry}.",
    ),
    ProblemKind.CONFLICT_UNRESOLVED: (
        "its branch still lacks the part that conflicted, which is on {detail}",
        "Commit that part to {branch} and run {accept}, or else {retry}.",
    ),
    ProblemKind.DIVERGED: (
        "a person pushed to {branch}, and the agent's newer work does not merge with their commits",
        "Merge the remote's {branch} into the local branch of that name, then run {accept}.",
    ),
    ProblemKind.CHANGES_UNDONE: ("a person's push took back all of its changes", "Start it again with {retry}."),
    ProblemKind.LANDING_DROPPED: ("it had landed as {detail}, which was then dropped from {target}", _UNDONE),
    ProblemKind.LANDING_REVERTED: ("it had landed on {target}, and was then reverted by {detail}", _UNDONE),
    ProblemKind.DEPENDENCY_UNDONE: (
        "it depends on {named_tasks}, whose work was taken off {target}",
        "It goes on once that has landed again; then {resume}.",
    ),
    ProblemKind.PARENTS_CONFLICT: (
        "it needs both {named_tasks} and newer work, and the two conflict in {detail}",
        "Land that task or bring it up to date, then run {resume}.",
    ),
    ProblemKind.PARENT_REWRITTEN: (
        "it is to be stacked on {named_tasks}, which has commits that were dropped from {target}",
        "Run {resume}, which mends that first.",
    ),
    ProblemKind.PUSH_HOOK_NOT_RUN: ("the pre-push hook could not run{because}", "Put that right, then run {resume}."),
    ProblemKind.PULL_CLOSED: (
        "pull request #{detail} was closed",
        "Reopen it and run {resume}, or have a new one opened with {retry}.",
    ),
    ProblemKind.RETARGETED: (
        "pull request #{detail} now goes into {names}, not {base}",
        "Change its base back, then run {resume}.",
    ),
    ProblemKind.ISSUE_ASSIGNED: (
        "its issue has been assigned to {more_names} since the plan was approved",
        "Ask them. Then go on with {accept}, or drop it with {cancel}.",
    ),
    ProblemKind.ISSUE_LABELLED: ("its issue is labelled {more_names}", "Take the label off, then run {resume}."),
    ProblemKind.OTHER_PULL: (
        "its issue has got another pull request, {more_names}",
        "Compare the two. Then go on with {accept}, or drop it with {cancel}.",
    ),
    ProblemKind.LEFT_QUEUE: ("it was taken out of the merge queue", "See why at {url}, then run {resume}."),
    ProblemKind.BASE_RED: ("CI is already red on the base, {target} ({names})", "Fix {target}, then run {resume}."),
    ProblemKind.CHECK_RED_ON_BASE: (
        "the check failed, and is already red on the base, {origin}",
        "Mend {origin} and run {resume}. If it is still red then, the agent gets its repairs. "
        "If the check is wrong: `parallel-issues resume {run} --check CMD`.",
    ),
    ProblemKind.BASE_KEEPS_MOVING: (
        "{target} kept moving while it was being tested against it",
        "Run {resume} at a quieter time, or merge it yourself.",
    ),
    ProblemKind.NOTHING_PROVES_IT: (
        "the repository has no CI and no check is set, so nothing proves it",
        "Look at {url} and merge it with {accept}. For later runs, set `check`, or `merge_without_ci = true`.",
    ),
    ProblemKind.NOTHING_LEFT: (
        "{target} already has all of its changes",
        "Nothing is left to land. Close its pull request and its issue.",
    ),
    ProblemKind.RULE_NOT_MET: (
        "a rule of {target} requires {rules}, so {forge} blocks the merge",
        "Merge {url} yourself, or change the rule and run {resume}.",
    ),
    ProblemKind.MERGE_REFUSED: ("{forge} refused the merge: {detail}", "See to {url}, then run {resume}."),
    ProblemKind.REFUSED: ("{detail}", "Put that right, then run {resume}."),
    ProblemKind.NO_CHANGE: ("the agent changed nothing{but_ignored}{it_said}{notes_alone}", ""),
    ProblemKind.CHECK_NOT_RUN: ("the check did not run", ""),
    ProblemKind.NO_FINDINGS: ("it handed in no findings{because}", ""),
    ProblemKind.CANCELLED: ("cancelled on request", ""),
    ProblemKind.ISSUE_CLOSED: ("its issue has been closed", ""),
    ProblemKind.TASK_FILE_TAKEN: ("{detail}", ""),
}
