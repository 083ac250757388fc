"""The sentence that says why a task is where it is, the advice on what to do about it, and its log in words."""

import re
import time
from shlex import quote

from parallel_issues.lifecycle import hearing, steering
from parallel_issues.lifecycle.diff_guard.leave import objections_in
from parallel_issues.model import reasons
from parallel_issues.model.diff import GuardRule
from parallel_issues.model.job import Ending
from parallel_issues.model.notices import NoticeKind
from parallel_issues.model.reasons import Awaited, Problem, ProblemKind, Wait
from parallel_issues.model.run import RunState, Snapshot
from parallel_issues.model.stages import Blocked, Cancelled, Failed, Held, InMergeQueue, Phase, Ready
from parallel_issues.model.state import TaskState
from parallel_issues.planning.names import key_name, path_text
from parallel_issues.render.merge_rules import demands
from parallel_issues.render.message import rule_named
from parallel_issues.render.objections import what_it_does
from parallel_issues.render.stacks import stack_reason
from parallel_issues.text import counted, duration, label, listing, one_line

_WAITS = {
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
_OTHER_WAITS = {
    Awaited.NEW_LOOK: "to be looked at again",
    Awaited.PARENT_MERGE: "a person has merged it into {tasks}, and it lands with that",
    Awaited.APPROVAL: "{detail}",
    Awaited.MERGE_CHECK: "proving it on a fresh checkout of {base}{with_tasks}",
    Awaited.BISECTION: "its batch failed on a fresh checkout: looking for the task that breaks it",
    Awaited.REST_OF_BATCH: "it breaks its batch on a fresh checkout, so the others go first",
}
_ENDINGS = {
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
_PROBLEMS = {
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


def reason(snapshot: Snapshot, task: TaskState) -> str | None:
    if steering.is_taken_over(task):
        return "a person has it open"
    why = (isinstance(task.stage, Ready) and hearing.objection(task)) or task.stage.why
    if why:
        return one_line(sentence(snapshot, task, why), 600)
    if task.phase is Phase.READY and (stacked := stack_reason(snapshot, task)):
        return stacked
    draft = task.publication.draft
    if task.phase is Phase.READY and draft and draft.defers_ci and draft.ended_at is None:
        return "it is a draft, and some of its CI may start only when it is marked ready"
    return "untested: there is no CI and no check" if task.phase is Phase.READY and task.lacks_ci else None


def full_reason(snapshot: Snapshot, task: TaskState) -> str | None:
    """A question is given whole, as it cannot be answered by its beginning."""
    if task.stage.why and steering.question(task) and not steering.is_taken_over(task):
        return " ".join(sentence(snapshot, task, task.stage.why).split())
    return reason(snapshot, task)


def sentence(snapshot: Snapshot, task: TaskState, why: reasons.Reason) -> str:
    match why:
        case Wait() if why.on in _OTHER_WAITS:
            return _fill(_OTHER_WAITS[why.on], snapshot, task, why)
        case Wait():
            return _fill(f"waiting for {_WAITS[why.on]}", snapshot, task, why)
        case reasons.TimedOut(wait):
            limit = duration(snapshot.run.settings.ci_timeout)
            return _fill(f"waited {limit} for {_WAITS[wait.on]}", snapshot, task, wait)
        case Problem():
            return _fill(_PROBLEMS[why.kind][0], snapshot, task, why)
        case reasons.OutOfRepairs(problem, repairs):
            return sentence(snapshot, task, problem) + (f", after {counted(repairs, 'repair')}" if repairs else "")
        case reasons.Overlap(tasks, foreign, files):
            names = [key_name(snapshot.plan, key) for key in tasks]
            names += [f"{label(key)} of another run" for key in foreign]
            moved = "moved to a later wave: " if why.postponed else "stopped early: " if why.unfinished else ""
            deeds = [f"changed {listing(map(path_text, files), 3)}"] if files else []
            if why.migrations:
                deeds.append(f"added a migration with the same number, {listing(map(path_text, why.migrations), 3)}")
            return f"{moved}{listing(names, 3)} also {' and '.join(deeds)}"
        case reasons.BrokenDependencies(phases):
            return "it depends on " + listing(f"{key_name(snapshot.plan, key)} ({phases[key]})" for key in phases)
        case reasons.JobFault():
            return job_fault(why)
        case reasons.StoredText():
            return why.reason


def job_fault(fault: reasons.JobFault) -> str:
    text = _ENDINGS.get(fault.ending, f"the job ended as {fault.ending}")
    if fault.detail:
        text += f": {fault.detail}"
    return f"{text}, {fault.times} times" if fault.times > 1 else text


def advice(snapshot: Snapshot, task: TaskState) -> str | None:
    """The next step, for a task that needs a person."""
    if isinstance(task.stage.why, reasons.StoredText):
        return task.stage.why.advice
    template = _advice(snapshot, task)
    return _fill(template, snapshot, task) if template else None


def _advice(snapshot: Snapshot, task: TaskState) -> str | None:
    match task.stage:
        case Held() if steering.is_taken_over(task):
            return "Leave its session to go on. If that has been killed, {resume} saves what was written there."
        case Held(why=Problem(kind)):
            return _PROBLEMS[kind][1]
        case Held(why=reasons.TimedOut(Wait(Awaited.IGNORED_REMARK))):
            return _PROBLEMS[ProblemKind.REMARK_IGNORED][1]
        case Held(why=reasons.OutOfRepairs()) if hearing.awaits_word(task):
            return "Read {url}. Give the agent more rounds with {retry}, or go on regardless with {accept}."
        case Ready() if snapshot.run.state is RunState.RUNNING and hearing.objection(task):
            return "See {url}. To go on without their word: {accept}." if hearing.awaits_word(task) else None
        case Held() | Ready() if hearing.awaits_word(task):
            return "See {url}. Once they have had their say, run {resume}. To go on without that: {accept}."
        case Held(why=reasons.TimedOut(Wait(Awaited.NO_HOLD_LABEL))) | Ready() if task.hearing.hold_labels:
            return "Take the label off {url}, then run {resume}."
        case Held(why=reasons.TimedOut()) if task.lacks_ci:
            return "See to {url}, then run {resume}. If no CI runs for this change, go on without it: {accept}."
        case Held(why=reasons.TimedOut()):
            return "See to {url}, then run {resume}."
        case Held(why=why) if any(each.rule is GuardRule.SECRET for each in objections_in(why)):
            return "Give the agent more rounds with {retry}, or take the secret out on {branch} and run {accept}."
        case Held(why=why) if objections_in(why):
            return "Give the agent more rounds with {retry}, or let it go on as it is with {accept}."
        case Held() if task.pr:
            return "Give the agent more rounds with {retry}, or push a fix to its pull request and run {resume}."
        case Held():
            return "Give the agent more rounds with {retry}, or commit a fix to the branch {branch} and run {accept}."
        case Failed():
            return "Read {logs}, then try again with {retry}."
        case Blocked():
            return "It runs once that has landed; then {resume}."
        case Cancelled(why=Problem(ProblemKind.CANCELLED | ProblemKind.ISSUE_CLOSED as kind)):
            kept = "Its work is on the branch {branch}. " if task.changed_files else ""
            still_open = "Its pull request is still open: {url}. " if task.pr_url else ""
            if kind is ProblemKind.ISSUE_CLOSED:
                return kept + still_open + "To go on all the same, run {accept}."
            return kept + still_open + "Take it up again with {retry}."
        case Ready() if snapshot.run.target.read_only and snapshot.run.state is not RunState.RUNNING:
            return "A maintainer has to merge {url}. {resume} takes up what they say."
        case Ready() if task.publication.in_native_stack:
            return "Merge the stack of {url} on {forge}, then run {resume}."
        case Ready(proving=None) if task.stack.layers and snapshot.run.state is not RunState.RUNNING:
            how = "Review {url} after what it stands on. " if task.pr_url else ""
            return how + "`parallel-issues resume {run} --merge auto` lands the stack from the bottom up."
        case InMergeQueue() if snapshot.run.state is not RunState.RUNNING:
            return "It is in the merge queue. Follow it with {resume}."
        case Ready(why=Wait(Awaited.END_OF_DRAFT)) if snapshot.run.state is not RunState.RUNNING:
            return "Mark {url} ready for review, then run {resume}."
        case Ready(proving=None) if task.hearing.lacks_approval and snapshot.run.state is not RunState.RUNNING:
            return "Have {url} approved. Then merge it, or run `parallel-issues resume {run} --merge auto`."
        case Ready(proving=None) if snapshot.run.state is not RunState.RUNNING:
            how = "Merge {url}, or" if task.pr_url else "To land it,"
            return how + " run `parallel-issues resume {run} --merge auto`. For it alone: {merge}."
    return "Answer in its pane: `parallel-issues attach {run} {key}`." if task.phase is Phase.WAITING else None


def _fill(template: str, snapshot: Snapshot, task: TaskState, why: Wait | Problem | None = None) -> str:
    run, key = snapshot.run.id, quote(task.key)
    accept = f"`parallel-issues resume {run} --accept {key}`"
    has_ignored_sources = any(notice.kind is NoticeKind.IGNORED_SOURCES for notice in task.notices)
    words = {
        "run": run,
        "forge": snapshot.run.settings.forge.label,
        "key": key,
        "target": snapshot.run.target.branch,
        "origin": snapshot.run.target.origin,
        "base": task.stack.branch or snapshot.run.target.branch,
        "stack_base": task.work.base[:10] if task.work else "",
        "branch": task.branch,
        "pr": task.pr,
        "url": task.pr_url or "its pull request",
        "resume": f"`parallel-issues resume {run}`",
        "retry": f"`parallel-issues resume {run} --retry {key}`",
        "accept": accept,
        "cancel": f"`parallel-issues cancel {run} --task {key}`",
        "merge": f"`parallel-issues merge {key} --run {run}`",
        "tell": f"`parallel-issues tell {key} --run {run} TEXT`",
        "open": f"`parallel-issues open {key} --run {run}`",
        "logs": f"`parallel-issues logs {key} --run {run}`",
        "or_accept": f", or go on with its work as it stands: {accept}" if task.changed_files else "",
        "but_ignored": " but files that .gitignore hides" if has_ignored_sources else "",
        "notes_alone": " (notes alone are no change: run such a task without `owned`)" if task.notes else "",
    }
    words["amend"] = f"Edit the title with `git commit --amend` on the branch {task.branch} and run {accept}"
    words["edit"] = f"Edit the title of {words['url']} and run {words['resume']}" if task.pr else words["amend"]
    words["new_title"] = f"have the agent write a new one with {words['retry']}"
    if why:
        words |= {
            "rule": rule_named(why.detail),
            "names": listing(map(path_text, why.names), 3),
            "more_names": listing(map(path_text, why.names)),
            "gates": "" if why.names == ("check",) else f" ({listing(why.names)})",
            "problems": counted(len(why.names), "Critical or High problem"),
            "detail": why.detail,
            "its_reason": why.detail or "it gave no reason",
            "it_said": why.detail and f"; it said: {why.detail}",
            "because": why.detail and f": {why.detail}",
        }
    if why and "{rules}" in template:
        words["rules"] = demands(why.names, why.detail)
    if isinstance(why, Problem) and "{named_tasks}" in template:
        words["named_tasks"] = listing((key_name(snapshot.plan, key) for key in why.names), 3)
    if isinstance(why, Problem):
        words["objections"] = what_it_does(why.objections)
    if isinstance(why, Wait):
        words["tasks"] = f"run {why.run}" if why.run else listing((key_name(snapshot.plan, k) for k in why.tasks), 3)
        words["with_tasks"] = f", together with {words['tasks']}" if why.tasks else ""
    return template.format_map(words)


def task_log(snapshot: Snapshot, task: TaskState) -> str:
    """A line for each event: its time, its name, and the phase and reason that it led to. Then the next step."""
    lines = [f"== Events of {key_name(snapshot.plan, task.key)}, now {task.phase} =="]
    for entry in snapshot.log:
        if entry.task == task.key:
            at = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(entry.at))
            event = re.sub(r"(?<=.)(?=[A-Z])", " ", entry.event).lower()
            why = f": {one_line(sentence(snapshot, task, entry.why), 600)}" if entry.why else ""
            lines.append(f"{at}  {event:<22}{entry.phase}{why}")
    if next_step := advice(snapshot, task):
        lines.append(f"Next: {one_line(next_step, 1000)}")
    return "\n".join(lines)
