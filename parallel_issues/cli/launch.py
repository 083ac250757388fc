"""Everything before the first agent builds: preflight, plan, approval, and the new run's record."""

import os
import time
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path

from parallel_issues.cli import preflight, second_opinion
from parallel_issues.cli.choice import Choice
from parallel_issues.cli.intake import Intake
from parallel_issues.cli.output import print_json
from parallel_issues.cli.terminal import Terminal
from parallel_issues.cli.views.plan import show_plan
from parallel_issues.cli.wiring import Wiring, here
from parallel_issues.config.file import load_settings
from parallel_issues.config.settings import Land, MergeMode, Settings, Unknown
from parallel_issues.errors import UserError
from parallel_issues.forges.github.address import on_github
from parallel_issues.model.run import Run, Target
from parallel_issues.model.task import Origin, Plan, SkipReason
from parallel_issues.render.plan import plan_document, plan_json
from parallel_issues.runs.base_branch import find_start
from parallel_issues.runs.create import found, refuse_repeats
from parallel_issues.structs import replace
from parallel_issues.system import documents
from parallel_issues.system.git import Git

NO_TERMINAL = "There is no terminal on which to approve the plan. Give --yes to approve it, or --dry-run to see it."


def launch(choice: Choice, flags: Mapping[str, object]) -> int:
    git, store = here()
    settings = load_settings(git.root, flags, hands_out_jobs=True)
    if choice.plan:
        choice = replace(choice, on_github=bool(settings.repo) or on_github(git))
    settings = _settle(choice, git, settings, flags)
    terminal = Terminal(settings.json, git.root)
    wiring = Wiring(git, settings, f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}", terminal.warn)
    if settings.temporal and not choice.sets_panes:
        wiring = wiring.as_wide_as_the_workers()
    unapproved = not (settings.dry_run or settings.yes or terminal.interactive)
    consults = bool(choice.describe) or settings.unknown is Unknown.SCOUT
    if unapproved and consults:
        raise UserError(NO_TERMINAL)
    choice.check_source()
    warnings = _check_set_up(choice, wiring, consults=consults, reviewer_named="reviewer" in flags)
    start = find_start(git, wiring.remote, settings, wiring.run_id)
    for warning in (*warnings, *start.warnings):
        terminal.warn(warning)

    try:
        intake = Intake(choice, wiring, store, terminal, start.commit)
        plan = _propose(intake, unapproved=unapproved)
        if settings.dry_run:
            if settings.json:
                print_json(plan_json(plan))
            return 0
        approved = _approve(intake, plan) if plan.tasks else None
    finally:
        if consults:
            wiring.runner.close()
    if approved is None:
        return _stop_short(terminal, plan)
    return _begin(intake, approved, start.target, reviewer_named="reviewer" in flags)


def _check_set_up(choice: Choice, wiring: Wiring, *, consults: bool, reviewer_named: bool) -> list[str]:
    """Gives the warnings. A dry run needs less, unless it consults an agent."""
    settings = wiring.settings
    remarks = list(preflight.configuration(wiring.git))
    if consults or not settings.dry_run:
        remarks += preflight.machine(wiring, choice.source)
    if not settings.dry_run and (settings.land is Land.PR or choice.origin is Origin.GITHUB or choice.file_issues):
        remarks += preflight.github(wiring)
    if reviewer_named and settings.reviewer and not settings.dry_run:
        remarks.append(preflight.agent(wiring, "reviewer", settings.reviewer))
    warnings = preflight.require(remarks)
    if choice.origin is Origin.GITHUB:
        wiring.token  # noqa: B018 - its absence is the clearer error
    wiring.references  # noqa: B018 - a broken template stops us here, before anything has changed
    return warnings


def _settle(choice: Choice, git: Git, settings: Settings, flags: Mapping[str, object]) -> Settings:
    """Fill in what depends on the source."""
    if settings.temporal and "agent_command" in flags:
        raise UserError(
            "--agent-command cannot go with --temporal: a job names an agent, and never carries a command line. "
            "Put the command under [agents.NAME] in each worker's .parallel-issues.toml, and give --agent NAME."
        )
    if choice.repo and settings.repo and choice.repo.lower() != settings.repo.lower():
        raise UserError(
            f"The work is in {choice.repo}, but the repository is set to {settings.repo}. Give one of them."
        )
    settings = replace(settings, repo=settings.repo or choice.repo)
    land = Land.PR if choice.origin is Origin.GITHUB or choice.file_issues else Land.LOCAL
    if choice.origin is Origin.DESCRIPTION:
        land = Land.PR if on_github(git) else land
    return replace(settings, land=settings.land or land)


def _propose(intake: Intake, *, unapproved: bool) -> Plan:
    wiring, terminal, settings = intake.wiring, intake.terminal, intake.settings
    if not settings.dry_run and intake.choice.origin is Origin.GITHUB:
        # Before collecting, which would skip these as having pull requests: ours.
        refuse_repeats(intake.store, issues=intake.choice.selection.numbers, repo=wiring.address.repo)
    plan = intake.plan()
    if not settings.dry_run:
        refuse_repeats(intake.store, plan=plan)
    if settings.max_panes and (plan.panes or 0) > settings.max_panes:
        raise UserError(f"The plan is for {plan.panes} panes, and max_panes is {settings.max_panes}. Plan it again.")
    if not unapproved and (plan.tasks or settings.dry_run):
        text = plan_document(plan, settings)
        plan = replace(plan, document=documents.create_document(wiring.git.root, text, datetime.now()))
    show_plan(terminal, plan, settings)
    if line := second_opinion.crew_line(plan, wiring):
        terminal.say(line)
    if unapproved and plan.tasks:
        raise UserError(NO_TERMINAL)
    return plan


def _approve(intake: Intake, plan: Plan) -> Plan | None:
    if intake.settings.yes:
        return plan
    from parallel_issues.cli.approval import approve

    rethink = intake.rethink if intake.choice.describe else None
    approved = approve(intake.terminal, plan, intake.settings, intake.reader.resolve, rethink)
    return approved and replace(approved, document=plan.document, full_power=plan.full_power)


def _stop_short(terminal: Terminal, plan: Plan) -> int:
    if plan.skipped and not plan.tasks and all(skipped.reason is SkipReason.MISSING for skipped in plan.skipped):
        raise UserError(f"None of these is an issue{f' of {plan.repo}' if plan.repo else ''}. Check the numbers.")
    terminal.say("Cancelled. Nothing was started." if plan.tasks else "There is nothing to run.")
    if terminal.json:
        state = "cancelled" if plan.tasks else "finished"
        print_json({"schema": 1, "run": None, "state": state, "tasks": [], "skipped": plan.skipped})
    return 0


def _begin(intake: Intake, plan: Plan, target: Target, *, reviewer_named: bool) -> int:
    wiring, terminal, choice, settings = intake.wiring, intake.terminal, intake.choice, intake.settings
    staffing = second_opinion.staff(plan, wiring, terminal, named_by_flag=reviewer_named)
    if choice.file_issues:
        from parallel_issues.sources.describe.create_issues import file_issues

        plan = file_issues(wiring.tracker, plan, str(choice.describe), wiring.run_id)
    if choice.file_issues or not settings.yes:
        documents.rewrite_document(wiring.git.root, plan.document, plan_document(plan, settings))
    settings = replace(
        settings, merge=_merge_mode(settings, terminal, target), repo=plan.repo or settings.repo,
        panes=(plan.panes if choice.plan else None) or settings.panes,
        max_panes=settings.panes if settings.temporal and choice.sets_panes else settings.max_panes,
    )  # fmt: skip
    run = Run(
        wiring.run_id,
        str(wiring.git.root),
        settings,
        target,
        time.time(),
        task_folder=_task_folder(choice, plan),
        planning_usd=intake.cost_usd,
    )
    store = intake.store
    with store.steering(run.id):
        found(store, run, plan, staffing, claim=lambda: _claim_task_files(run, plan))
        from parallel_issues.cli.session import steer

        if settings.merge is MergeMode.ASK and not terminal.interactive:
            terminal.warn(f"Nothing will be merged into {target.branch} unasked. Give --merge auto to allow it.")
        terminal.say(f"Run {run.id} lands on {target.branch}. Watch its agents with `parallel-issues attach`.")
        return steer(Wiring(wiring.git, settings, run.id), store, terminal)


def _merge_mode(settings: Settings, terminal: Terminal, target: Target) -> MergeMode:
    if settings.merge:
        return settings.merge
    if settings.yes:
        return MergeMode.AUTO if target.created and target.branch != target.base else MergeMode.ASK
    from parallel_issues.cli.approval import ask_merge_mode

    return ask_merge_mode(terminal, target.branch)


def _task_folder(choice: Choice, plan: Plan) -> str | None:
    if choice.tasks:
        return str(Path(choice.tasks).resolve())
    folders = (Path(task.source_file).parent for task in plan.tasks if task.source_file)
    return next((str(folder.parent if folder.name.lower() == "planned" else folder) for folder in folders), None)


def _claim_task_files(run: Run, plan: Plan) -> None:
    if run.task_folder:
        from parallel_issues.sources.task_files.board import TaskBoard

        TaskBoard(Path(run.task_folder), run.id).claim(task.key for task in plan.tasks if task.source_file)
