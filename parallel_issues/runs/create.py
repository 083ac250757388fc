"""Everything before the first agent builds: preflight, plan, approval, and the new run's record."""

import secrets
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from parallel_issues.config.settings import Land, MergeMode, Settings
from parallel_issues.errors import UserError
from parallel_issues.forges.drivers import DRIVERS, public_forge
from parallel_issues.lifecycle.staffing import CrewChoice, first_states, needs_full_crew
from parallel_issues.model.run import Run
from parallel_issues.model.task import Origin, Plan, SkipReason
from parallel_issues.render.plan import plan_document
from parallel_issues.render.stacks import waiting_warning
from parallel_issues.runs import base_branch, conventions, forks, preflight
from parallel_issues.runs.chosen_work import ChosenWork
from parallel_issues.runs.crew_choice import choose_crews
from parallel_issues.runs.merge_rules import RuleWarnings, rule_warnings
from parallel_issues.runs.plan_checks import refuse_if_all_missing, refuse_repeats, refuse_unfit
from parallel_issues.runs.plan_maker import PlanMaker, Prompter
from parallel_issues.runs.services import Services
from parallel_issues.sources.describe.create_issues import file_issues
from parallel_issues.sources.task_files.board import TaskBoard
from parallel_issues.structs import replace
from parallel_issues.system import documents
from parallel_issues.system.git import Git
from parallel_issues.system.store import Store, encode

NO_TERMINAL = "There is no terminal on which to approve the plan. Give --yes to approve it, or --dry-run to see it."


class NewRun:
    """Making one checks the set-up, and changes nothing. `flags` are the settings that the command line gave."""

    def __init__(
        self,
        git: Git,
        store: Store,
        work: ChosenWork,
        settings: Settings,
        flags: Mapping[str, object],
        prompter: Prompter,
    ) -> None:
        if work.plan:
            work = replace(work, on_github=bool(settings.repo) or DRIVERS[settings.forge].has_origin(git))
        self.work, self.store, self.flags, self.prompter = work, store, flags, prompter
        settings = _settings_for(work, git, settings, flags)
        run_id = new_run_id(store)
        settings = forks.with_upstream(Services(git, settings, run_id, prompter.warn))
        self.services = services = Services(git, settings, run_id, prompter.warn)
        if settings.temporal and not work.sets_panes:
            services.settings = _as_wide_as_the_cluster(services)
        self.settings = services.settings
        self._can_approve = settings.dry_run or settings.yes or prompter.interactive
        self._agent_plans = work.is_planned_by_agent(settings)
        if self._agent_plans and not self._can_approve:
            raise UserError(NO_TERMINAL)
        warnings = self._check_set_up()
        self.target, commit, of_start = base_branch.find_start(git, services.remote, settings, services.run_id)
        self.settings, self.target, of_fork = forks.within_rights(services, self.target)
        services.settings = self.settings
        self._rules_come_with_issues = settings.land is Land.PR and settings.dry_run and work.origin is Origin.GITHUB
        if self._rules_come_with_issues:
            services.tracker.expect_rules(self.target.branch)
        is_merging = settings.land is Land.PR and not settings.dry_run
        self._rule_warnings = rule_warnings(services, self.target.branch) if is_merging else RuleWarnings()
        if self._agent_plans:  # and so starts before the plan is shown
            warnings += self._rule_warnings.lines
        for warning in warnings + of_start + of_fork:
            prompter.warn(warning)
        if "draft" in flags and settings.land is not Land.PR:
            prompter.warn("--draft has no effect, as this run lands locally. Give --land pr for pull requests.")
        conventions.check_template(services, commit)
        self.maker = PlanMaker(work, services, store, prompter, commit, self.target.base)

    def propose(self) -> bool:
        """Make `plan` and show it. True if it is approved."""
        try:
            self.plan = self._show_plan()
            return not self.settings.dry_run and self._approve()
        finally:
            if self._agent_plans:
                self.services.runner.close()

    @contextmanager
    def create(self) -> Iterator[Services]:
        """Put the approved plan on record as a run, whose lock is held inside the block."""
        plan, work, services, settings = self.plan, self.work, self.services, self.settings
        staffing = choose_crews(services, plan, self.flags, self.prompter)
        if work.file_issues:
            plan = file_issues(services.tracker, plan, str(work.describe), services.run_id)
        if work.file_issues or not settings.yes:
            text = plan_document(plan, settings)
            documents.rewrite_document(services.git.root, plan.document, text, settings.plan_dir)
        settings = replace(settings, merge=settings.merge or self._merge_mode(), repo=plan.repo or settings.repo)
        if not settings.yes and (warning := self._would_wait(plan, settings)):
            self.prompter.say(warning)
            settings = replace(settings, stack=self.prompter.confirm("Stack them?"))
        if settings.temporal and work.sets_panes:
            settings = replace(settings, max_panes=settings.panes)
        if work.plan and plan.panes:
            settings = replace(settings, panes=plan.panes)
        notices = self.maker.notices
        run = Run(services.run_id, str(services.git.root), settings, self.target, time.time(), notices=notices)
        run = replace(run, task_folder=task_folder(work, plan), planning_usd=self.maker.cost_usd)
        is_saved_width = work.plan and plan.panes and not work.sets_panes
        flags = {**self.flags, **({"panes": str(plan.panes)} if is_saved_width else {})}
        run = replace(run, flags=flags, exports=work.exports)
        with self.store.orchestrating(run.id):
            _record(self.store, run, plan, staffing)
            branch = self.target.branch
            if settings.merge is MergeMode.ASK and not self.prompter.interactive:
                self.prompter.warn(f"Nothing will be merged into {branch} unasked. Give --merge auto to allow it.")
            self.prompter.say(f"Run {run.id} lands on {branch}. Watch its agents with `parallel-issues attach`.")
            yield Services(services.git, settings, run.id)

    def _check_set_up(self) -> list[str]:
        """Gives the warnings. A dry run needs less, unless an agent helps to plan it."""
        work, services, settings = self.work, self.services, self.settings
        work.check_source()
        found = list(preflight.configuration(services.git))
        if self._agent_plans or not settings.dry_run:
            found += preflight.machine(services, work.source)
        if not settings.dry_run:
            found += preflight.branch_names(services)
            if settings.land is Land.PR or work.origin is Origin.GITHUB or work.file_issues:
                found += preflight.forge(services)
            if "reviewer" in self.flags and settings.reviewer:
                found.append(preflight.agent(services, "reviewer", settings.reviewer))
        warnings = preflight.require(found)
        if work.origin is Origin.GITHUB:
            preflight.require_token(services)  # its absence is the clearer error
        services.references  # noqa: B018 - a broken template stops us here, before anything has changed
        return warnings

    def _show_plan(self) -> Plan:
        services, settings = self.services, self.settings
        if not settings.dry_run and self.work.origin is Origin.GITHUB:
            # Collecting would skip these issues for having pull requests, and hide that those are an earlier run's.
            refuse_repeats(self.store, Plan(repo=services.address.repo), self.work.selection.numbers)
        plan = self.maker.plan()
        if self._rules_come_with_issues:
            self._rule_warnings = rule_warnings(services, self.target.branch, in_full=False)
        offer = forks.offer(services) if self.work.origin is Origin.GITHUB or not settings.dry_run else []
        stacking = filter(None, [self._would_wait(plan, settings)])
        plan = replace(
            plan, warnings=tuple(dict.fromkeys([*offer, *self._rule_warnings.lines, *stacking, *plan.warnings]))
        )
        if not settings.dry_run:
            refuse_unfit(services, self.store, plan)
        if (most := settings.max_panes) and (plan.panes or 0) > most:
            raise UserError(f"The plan is for {plan.panes} panes, and max_panes is {most}. Plan it again.")
        if self._can_approve and (plan.tasks or settings.dry_run):
            text = plan_document(plan, settings)
            document = documents.create_document(services.git.root, text, datetime.now(), settings.plan_dir)
            plan = replace(plan, document=document)
        self.prompter.show_plan(plan, settings)
        full = sum(needs_full_crew(task, plan, settings) for task in plan.tasks)
        routed = sum(skipped.reason is SkipReason.ROUTED for skipped in plan.skipped)
        if full or routed or plan.origin is Origin.LIST:
            self.prompter.say(f"Crews: {routed} routed, {len(plan.tasks) - full} light, {full} full-crew.")
        if plan.tasks and not self._can_approve:
            raise UserError(NO_TERMINAL)
        return plan

    def _approve(self) -> bool:
        plan, maker = self.plan, self.maker
        refuse_if_all_missing(plan)
        if not plan.tasks or self.settings.yes:
            return bool(plan.tasks)
        revise = maker.revise if self.work.describe else None
        if approved := self.prompter.approve(plan, self.settings, maker.reader.resolve, revise, maker.estimated):
            self.plan = replace(approved, document=plan.document, full_power=plan.full_power)
        return approved is not None

    def _would_wait(self, plan: Plan, settings: Settings) -> str | None:
        is_left_unmerged = settings.merge is MergeMode.NEVER or self._rule_warnings.needs_reviews
        return waiting_warning(plan) if is_left_unmerged and not (settings.stack or settings.push_to) else None

    def _merge_mode(self) -> MergeMode:
        if self.settings.yes:
            return MergeMode.AUTO if self.target.created and self.target.branch != self.target.base else MergeMode.ASK
        self.prompter.say(
            f"How should green work be merged into {self.target.branch}?\n"
            "  auto   as soon as it is green, so that you can walk away\n"
            "  ask    after asking you, at the end of each wave\n"
            "  never  not at all: it is left for you"
        )
        return MergeMode(self.prompter.choose("Merge:", ("auto", "ask", "never"), "ask"))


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
    if work.origin is Origin.GITHUB and (named := public_forge(work.host)) and named is not settings.forge:
        advice = f"Give the numbers of issues on {settings.forge.label}, or change the setting."
        raise UserError(f'The work is on {work.host}, but `forge` is "{settings.forge}". {advice}')
    is_described_on_forge = work.origin is Origin.DESCRIPTION and DRIVERS[settings.forge].has_origin(git)
    by_pull = work.origin is Origin.GITHUB or work.file_issues or is_described_on_forge
    land = settings.land or (Land.PR if by_pull or "push_to" in flags else Land.LOCAL)
    push_to = settings.push_to if land is Land.PR or "push_to" in flags else None  # the key is idle in a local run
    return replace(settings, repo=settings.repo or work.repo, land=land, push_to=push_to)


def _as_wide_as_the_cluster(services: Services) -> Settings:
    """With no worker up, the plan keeps its usual width, and is made again when some join."""
    settings = services.settings
    panes = sum(info.panes for info in services.cluster.workers.with_agent(settings.agent)) or settings.panes
    return replace(settings, panes=min(panes, settings.max_panes or panes))


def task_folder(work: ChosenWork, plan: Plan) -> str | None:
    if work.tasks:
        return str(Path(work.tasks).resolve())
    files = ((Path(task.source_file), task.key) for task in plan.tasks if task.source_file)
    folders = (file.parent.parent if file.parent.name == key != file.stem else file.parent for file, key in files)
    return next((str(folder.parent if folder.name.lower() == "planned" else folder) for folder in folders), None)


def _record(store: Store, run: Run, plan: Plan, staffing: CrewChoice) -> None:
    states = first_states(run.id, plan, run.settings, staffing)
    with store.transaction():
        refuse_repeats(store, plan)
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
