"""Plans and runs to render: an ordinary one, a hostile one and a large one."""

from parallel_issues.config.settings import Gate, Land, Settings
from parallel_issues.model import stages
from parallel_issues.model.job import Ending, Finding, GateResult, JobStage, Progress, Role, Severity
from parallel_issues.model.reasons import (
    Awaited,
    BrokenDependencies,
    JobFault,
    OutOfRepairs,
    Problem,
    ProblemKind,
    StoredText,
    Wait,
)
from parallel_issues.model.run import Run, RunState, Snapshot, Target
from parallel_issues.model.state import Attempt, Cause, Opinion, Publication, TaskState, Verdict
from parallel_issues.model.task import Evidence, Kind, Origin, OwnerHint, Plan, Priority, Skipped, SkipReason, Task
from parallel_issues.structs import replace
from parallel_issues.system.old_tasks import log_of

START = 1_800_000_000
DOCUMENT = "docs/plans/2027-01-15-parallel-issues-0800.md"
SETTINGS = Settings(panes=3, land=Land.PR, base="trunk", check=(Gate("check", "pytest -q"),))
AWKWARD = [
    "a | b \\| c \\",
    "`tick` ``` **bold** _em_ ~~gone~~ [link](http://example.com) ![img](x)",
    "<script>alert(1)</script> <!-- parallel-issues:report --> &amp; &#64;x </details>",
    "[bold red]markup[/] [/nope] :smile: :+1:",
    "\x1b[31mred\x1b[2J\x1b]0;title\x07 \u202eevil\r\nsecond line\x00",
    "Fixes #12, closes octo/repo#3, resolves https://github.com/o/r/issues/4 @octocat @org/team",
    "{{ 7 * 7 }} {% raw %} {# x #} $x$ $$y$$",
    '"quoted"] --> end; %%{init: {}}%% a:b #35; click t0',
    "direction TB",
    "# heading #",
    "1. item",
    "> quote",
    "---",
    "title section 2024-01-01",
    "日本語のタイトル 🎉 café",
    "bytes \udcff\udcfe",
    "",
]


def attempt(start, end, cost=None, cause=Cause.FIRST, role=Role.BUILD, **fields):
    ended = {} if end is None else {"ended_at": START + end, "ending": Ending.DONE}
    return Attempt(f"job-{start}", role, cause, "abc", START + start, cost_usd=cost, **ended, **fields)


def work(*files, packages=()):
    return stages.Work("base", "head", "tree", files, packages)


def state_in(stage, key, wave, *history, pr=None, **fields):
    return TaskState(key, wave, stage=stage, history=history, publication=Publication(pr=pr), **fields)


def landed(key, wave, pr, at, *history, changed_files=(), added_packages=(), **fields):
    stage = stages.Landed(work(*changed_files, packages=added_packages), "c0ffee" * 6, START + at)
    return state_in(stage, key, wave, *history, pr=pr, **fields)


def held(why):
    return stages.Held(None, stages.Step.BUILD, why)


def snapshot_of(plan, *states, seconds=1500, progress=None, **fields):
    fields.setdefault("state", RunState.FINISHED)
    ended_at = None if fields["state"] is RunState.RUNNING else START + seconds
    run = Run("0115-a1b2", "/repo", SETTINGS, Target("trunk", "trunk"), START, ended_at=ended_at)
    log = tuple(entry for state in states for entry in log_of(state))
    return Snapshot(replace(run, **fields), plan, states, START + seconds, progress or {}, log)


def issue(number, title, *files, **fields):
    return Task(str(number), title, files=files, issue=number, **fields)


def ordinary_plan():
    named = Evidence("src/cart.py", "The rounding in `src/cart.py` is off by a cent.", 1)
    needs = Evidence("732", "Depends on #732", 3, title="Round totals half to even")
    tasks = (
        issue(732, "Round totals half to even", "src/cart.py", file_evidence=(named,), priority=Priority.URGENT),
        issue(733, "Search ignores accents in product names", predicted_files=("src/search.py",), outsider="drive-by"),
        issue(735, "Find out why the nightly export is slow", kind=Kind.RESEARCH),
        issue(734, "Show tax on the receipt", "src/receipt.py", depends_on=("732",), dependency_evidence=(needs,)),
        issue(736, "Add discount codes", "src/cart.py", "tests/test_cart.py", doubts=("`util.py` fits 2 files.",)),
        issue(737, "Email the receipt", "src/mail.py", depends_on=("734",)),
    )
    return Plan(
        base="4f2a9c1e7b3d5a6f8e0c2b4d6f8a0c2e4b6d8f0a",
        document=DOCUMENT,
        waves=(("732", "733", "735"), ("734", "736"), ("737",)),
        tasks=tasks,
        skipped=(
            Skipped("738", SkipReason.CLOSED, "It was closed as completed.", "Drop Python 3.8"),
            Skipped("739", SkipReason.DEP_BLOCKED, "It waits for #700 (New API), which is open.", "Use the new API"),
        ),
        origin=Origin.GITHUB,
        repo="octo/shop",
        panes=3,
        placement={"734": "Waits for #732.", "736": "Follows #732, which also changes src/cart.py."},
        expected_reruns=0.4,
        owner_hints=(OwnerHint("CHANGES", 0.83, 7),),
    )


def ordinary_run():
    return snapshot_of(
        ordinary_plan(),
        landed("732", 1, 750, 420, attempt(1, 300, 0.42), changed_files=("src/cart.py",), added_packages=("babel",)),
        TaskState(
            "735", 1, stage=stages.Reported(), history=(attempt(1, 200, role=Role.RESEARCH),),
            summary="The export reads each order twice.", findings=(Finding(Severity.MEDIUM, "No index on `day`."),),
        ),
        landed(
            "736", 2, 753, 1400, attempt(430, 800, 0.8), attempt(900, 1100, 0.25, Cause.REPAIR),
            changed_files=("src/cart.py", ".github/workflows/ci.yml"), added_packages=("babel",),
        ),
        landed(
            "733", 2, 751, 1300, attempt(1, 350, 0.5), attempt(430, 700, 0.3, Cause.RERUN),
            changed_files=("src/search.py",),
        ),
        state_in(
            held(OutOfRepairs(Problem(ProblemKind.CI_FAILED, ("test_receipt_total",)), 2)),
            "734", 2, attempt(430, 1000, 1.1), attempt(1000, 1080, role=None), pr=752,
        ),
        TaskState("737", 3, stage=stages.Blocked(BrokenDependencies({"734": "held"}))),
    )  # fmt: skip


def running_run(seconds=600):
    asking = stages.Building(why=Wait(Awaited.APPROVAL, detail="Run `rm -rf build`?"))
    in_ci = stages.AwaitingCi(work(), 751, START, Wait(Awaited.RUNNING_CHECKS, ("tests",)))
    return snapshot_of(
        ordinary_plan(),
        *ordinary_run().tasks[:2],
        state_in(stages.Building(), "736", 2, attempt(430, None)),
        state_in(in_ci, "733", 2, attempt(1, 350, 0.5), pr=751),
        state_in(asking, "734", 2, attempt(430, None)),
        state_in(stages.Queued(why=Wait(Awaited.DEPENDENCY, tasks=("734",))), "737", 3),
        seconds=seconds,
        state=RunState.RUNNING,
        progress={
            "736": Progress(JobStage.WORKING, "Edit src/cart.py", START + 595, cost_usd=0.31, pane="%3"),
            "734": Progress(JobStage.WAITING, "Run `rm -rf build`?", START + 590, pane="%4"),
        },
    )


def hostile_run(text):
    """`text` stands wherever a person or an agent can put words."""
    key, evidence = text or "key", (Evidence(text, text, 1, title=text),)
    words = {"body": text, "goal": text, "criteria": (text,), "doubts": (text,), "estimate": text, "outsider": text}
    tasks = (
        issue(1, text, text, "b", file_evidence=evidence, keep_out=(text,), **words),
        Task(key, text, ("1",), (text,), dependency_evidence=evidence),
        issue(2, text),
    )
    plan = Plan(
        waves=(("1", "2"), (key,)), tasks=tasks, skipped=(Skipped("9", SkipReason.EPIC, text, text),),
        warnings=(text,), placement={key: text}, owner_hints=(OwnerHint(text, 0.5, 1),), document=DOCUMENT,
    )  # fmt: skip
    findings = (Finding(Severity.MEDIUM, text),)
    state = landed(
        "1", 1, None, 9, attempt(0, 5), attempt(8, 9, cause=Cause.RERUN, host=text), summary=text,
        findings=findings, changed_files=(f"x{text}",), added_packages=(text,), gates=(GateResult(text, True),),
    )  # fmt: skip
    disputed = replace(
        state, key=key, wave=2, stage=stages.Held(state.work, stages.Step.BUILD, StoredText(text, text)),
        kept_worktree=text,
        verdict=Verdict.DIVERGENT, opinions=(Opinion(text, text, 2, text, findings),),
    )  # fmt: skip
    progress = {key: Progress(JobStage.WORKING, text, pane=text)}
    reported = replace(state, key="2", stage=stages.Reported())
    return snapshot_of(plan, state, reported, disputed, reason=text, advice=text, progress=progress)


def large_run(size, failing=()):
    tasks = tuple(
        issue(n, f"A title of the length that titles have, number {n}", f"src/m{n}.py", f"src/hub{n % 40}.py")
        for n in range(1, size + 1)
    )
    waves = tuple(tuple(task.key for task in tasks[at : at + 4]) for at in range(0, size, 4))
    plan = Plan(waves=waves, tasks=tasks, document=DOCUMENT)
    states = [
        landed(key, wave, 5000 + int(key), wave * 60 + 50, attempt(wave * 60, wave * 60 + 50, 0.1))
        for key, wave in plan.wave_of.items()
    ]
    for n in failing:
        why = JobFault(Ending.CRASHED, f"broke at step {n} " + "🔥" * 150)
        states[n - 1] = replace(states[n - 1], stage=stages.Failed(None, stages.Step.BUILD, why))
    return snapshot_of(plan, *states, seconds=len(waves) * 60 + 60)
