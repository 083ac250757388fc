"""Everything before the first agent builds: preflight, plan, approval, and the new run's record."""

import secrets
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from parallel_issues.config.settings import Land, MergeMode, Settings, Unknown
from parallel_issues.errors import UserError
from parallel_issues.forges.github.address import on_github
from parallel_issues.lifecycle.staffing import Staffing, first_states
from parallel_issues.model.run import Run, Target
from parallel_issues.model.task import Origin, Plan, SkipReason
from parallel_issues.render.plan import plan_document
from parallel_issues.runs import preflight, second_opinion
from parallel_issues.runs.base_branch import find_start
from parallel_issues.runs.chosen_work import ChosenWork
from parallel_issues.runs.plan_maker import PlanMaker
from parallel_issues.runs.prompter import Prompter
from parallel_issues.runs.repeats import refuse_repeats
from parallel_issues.runs.services import Services
from parallel_issues.sources.describe.create_issues import file_issues
from parallel_issues.sources.task_files.board import TaskBoard
from parallel_issues.structs import Struct, replace
from parallel_issues.system import documents
from parallel_issues.system.git import Git
from parallel_issues.system.store import Store, encode

NO_TERMINAL = "There is no terminal on which to approve the plan. Give --yes to approve it, or --dry-run to see it."


class Proposal(Struct, frozen=True):
    plan: Plan
    approved: bool
    target: Target
    maker: PlanMaker
    reviewer_named: bool  # by a flag, and not only in the configuration


def propose(
    git: Git, store: Store, work: ChosenWork, settings: Settings, flags: Collection[str], prompter: Prompter
) -> Proposal:
    """Make the plan, show it, and ask for approval. `flags` names the settings that the command line gave."""
    if work.plan:
        work = replace(work, on_github=bool(settings.repo) or on_github(git))
    settings = _settings_for(work, git, settings, flags)
    services = Services(git, settings, new_run_id(store), prompter.warn)
    if settings.temporal and not work.sets_panes:
        services = _with_workers_panes(services)
    can_approve = settings.dry_run or settings.yes or prompter.interactive
    agent_plans = bool(work.describe) or settings.unknown is Unknown.SCOUT
    if agent_plans and not can_approve:
        raise UserError(NO_TERMINAL)
    work.check_source()
    warnings = _check_set_up(work, services, agent_plans=agent_plans, reviewer_named="reviewer" in flags)
    start = find_start(git, services.remote, settings, services.run_id)
    for warning in (*warnings, *start.warnings):
        prompter.warn(warning)
    try:
        maker = PlanMaker(work, services, store, prompter, start.commit)
        plan = _show_plan(maker, can_approve=can_approve)
        approved = None if settings.dry_run else _approve(maker, plan)
    finally:
        if agent_plans:
            services.runner.close()
    return Proposal(approved or plan, approved is not None, start.target, maker, "reviewer" in flags)


@contextmanager
def create(proposal: Proposal) -> Iterator[Services]:
    """Put an approved plan on record as a run, whose lock is held inside the block."""
    plan, target, maker = proposal.plan, proposal.target, proposal.maker
    services, store, prompter, work, settings = maker.services, maker.store, maker.prompter, maker.work, maker.settings
    staffing = second_opinion.choose_crews(plan, services, prompter, named_by_flag=proposal.reviewer_named)
    if work.file_issues:
        plan = file_issues(services.tracker, plan, str(work.describe), services.run_id)
    if work.file_issues or not settings.yes:
        documents.rewrite_document(services.git.root, plan.document, plan_document(plan, settings))
    settings = replace(settings, merge=_merge_mode(settings, prompter, target), repo=plan.repo or settings.repo)
    if settings.temporal and work.sets_panes:
        settings = replace(settings, max_panes=settings.panes)
    if work.plan and plan.panes:
        settings = replace(settings, panes=plan.panes)
    run = Run(services.run_id, str(services.git.root), settings, target, time.time())
    run = replace(run, task_folder=_task_folder(work, plan), planning_usd=maker.cost_usd)
    with store.orchestrating(run.id):
        _record(store, run, plan, staffing)
        if settings.merge is MergeMode.ASK and not prompter.interactive:
            prompter.warn(f"Nothing will be merged into {target.branch} unasked. Give --merge auto to allow it.")
        prompter.say(f"Run {run.id} lands on {target.branch}. Watch its agents with `parallel-issues attach`.")
        yield Services(services.git, settings, run.id)


def new_run_id(store: Store) -> str:
    """The time in it is only for people. A clock that goes back gives the same second twice."""
    while True:
        run_id = f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"
        if run_id not in store.ids() and not store.folder(run_id).exists():
            return run_id


def _settings_for(work: ChosenWork, git: Git, settings: Settings, flags: Collection[str]) -> Settings:
    """Fill in the repository and the way of landing, which depend on the source."""
    if settings.temporal and "agent_command" in flags:
        raise UserError(
            "--agent-command cannot go with --temporal: a job names an agent, and never carries a command line. "
            "Put the command under [agents.NAME] in each worker's .parallel-issues.toml, and give --agent NAME."
        )
    if work.repo and settings.repo and work.repo.lower() != settings.repo.lower():
        raise UserError(f"The work is in {work.repo}, but the repository is set to {settings.repo}. Give one of them.")
    by_pull = work.origin is Origin.GITHUB or work.file_issues or (work.origin is Origin.DESCRIPTION and on_github(git))
    land = settings.land or (Land.PR if by_pull else Land.LOCAL)
    return replace(settings, repo=settings.repo or work.repo, land=land)


def _with_workers_panes(services: Services) -> Services:
    """With no worker up, the plan keeps its usual width, and is made again when some join."""
    settings = services.settings
    panes = sum(worker.panes for worker in services.cluster.workers.with_agent(settings.agent)) or settings.panes
    wider = replace(services, settings=replace(settings, panes=min(panes, settings.max_panes or panes)))
    vars(wider)["cluster"] = services.cluster  # so that the workers are not listed again
    return wider


def _check_set_up(work: ChosenWork, services: Services, *, agent_plans: bool, reviewer_named: bool) -> list[str]:
    """Gives the warnings. A dry run needs less, unless an agent helps to plan it."""
    settings = services.settings
    found = list(preflight.configuration(services.git))
    if agent_plans or not settings.dry_run:
        found += preflight.machine(services, work.source)
    if not settings.dry_run:
        found += preflight.branch_names(services)
        if settings.land is Land.PR or work.origin is Origin.GITHUB or work.file_issues:
            found += preflight.github(services)
        if reviewer_named and settings.reviewer:
            found.append(preflight.agent(services, "reviewer", settings.reviewer))
    warnings = preflight.require(found)
    if work.origin is Origin.GITHUB:
        services.token  # noqa: B018 - its absence is the clearer error
    services.references  # noqa: B018 - a broken template stops us here, before anything has changed
    return warnings


def _show_plan(maker: PlanMaker, *, can_approve: bool) -> Plan:
    services, settings = maker.services, maker.settings
    if not settings.dry_run and maker.work.origin is Origin.GITHUB:
        # Collecting would skip these issues for having pull requests, and hide that those are an earlier run's.
        refuse_repeats(maker.store, issues=maker.work.selection.numbers, repo=services.address.repo)
    plan = maker.plan()
    if not settings.dry_run:
        refuse_repeats(maker.store, plan=plan)
    if settings.max_panes and (plan.panes or 0) > settings.max_panes:
        raise UserError(f"The plan is for {plan.panes} panes, and max_panes is {settings.max_panes}. Plan it again.")
    if can_approve and (plan.tasks or settings.dry_run):
        text = plan_document(plan, settings)
        plan = replace(plan, document=documents.create_document(services.git.root, text, datetime.now()))
    maker.prompter.show_plan(plan, settings)
    if line := second_opinion.crew_line(plan, services):
        maker.prompter.say(line)
    if plan.tasks and not can_approve:
        raise UserError(NO_TERMINAL)
    return plan


def _approve(maker: PlanMaker, plan: Plan) -> Plan | None:
    if not plan.tasks:
        if plan.skipped and all(skipped.reason is SkipReason.MISSING for skipped in plan.skipped):
            raise UserError(f"None of these is an issue{f' of {plan.repo}' if plan.repo else ''}. Check the numbers.")
        return None
    if maker.settings.yes:
        return plan
    rethink = maker.rethink if maker.work.describe else None
    approved = maker.prompter.approve(plan, maker.settings, maker.reader.resolve, rethink)
    return approved and replace(approved, document=plan.document, full_power=plan.full_power)


def _merge_mode(settings: Settings, prompter: Prompter, target: Target) -> MergeMode:
    if settings.merge:
        return settings.merge
    if settings.yes:
        return MergeMode.AUTO if target.created and target.branch != target.base else MergeMode.ASK
    prompter.say(
        f"How should green work be merged into {target.branch}?\n"
        "  auto   as soon as it is green, so that you can walk away\n"
        "  ask    after asking you, at the end of each wave\n"
        "  never  not at all: it is left for you"
    )
    return MergeMode(prompter.choose("Merge:", ("auto", "ask", "never"), "ask"))


def _task_folder(work: ChosenWork, plan: Plan) -> str | None:
    if work.tasks:
        return str(Path(work.tasks).resolve())
    folders = (Path(task.source_file).parent for task in plan.tasks if task.source_file)
    return next((str(folder.parent if folder.name.lower() == "planned" else folder) for folder in folders), None)


def _record(store: Store, run: Run, plan: Plan, staffing: Staffing) -> None:
    states = first_states(run.id, plan, run.settings, staffing)
    with store.transaction():
        refuse_repeats(store, plan=plan)
        store.create(run, plan, states)
    # After the run is on record, so that a crash cannot leave task files claimed by no run.
    if run.task_folder:
        try:
            TaskBoard(Path(run.task_folder), run.id).claim(task.key for task in plan.tasks if task.source_file)
        except UserError:
            store.drop_run(run.id)
            raise
    crews = {state.key: [member.name for member in state.crew] for state in states}
    kinds = {task.key: {"kind": task.kind, "risk": task.risk, "crew": crews[task.key]} for task in plan.tasks}
    routed = {skipped.key: skipped.detail for skipped in plan.skipped if skipped.reason is SkipReason.ROUTED}
    store.keep(run.id, "classification.json", encode({"tasks": kinds, "routed": routed}))
    if any(state.full_crew for state in states):
        store.keep(run.id, "consent.json", encode({"reviewer": staffing.reviewer, "consent": staffing.consent}))
