"""Warnings for the plan: of this machine's set-up, of the agent's limits, and of tasks that say too little."""

from contextlib import suppress
from functools import partial

from parallel_issues.agents.registry import BUILT_IN, agent_for
from parallel_issues.config.file import FILE_NAME
from parallel_issues.config.settings import Settings
from parallel_issues.config.starter import Project, detect
from parallel_issues.errors import UserError
from parallel_issues.model.task import Plan
from parallel_issues.planning.names import backticked, capitalised, key_names, task_name
from parallel_issues.reading.thin import Lack, lack_of
from parallel_issues.system import process
from parallel_issues.system.git import Git
from parallel_issues.system.job_environment import JobEnvironment

_USUAL_SETUP = "python3 -m venv .venv && .venv/bin/pip install -e ."


def of_environment(git: Git, settings: Settings) -> list[str]:
    if settings.setup:
        return []
    environment = JobEnvironment(git, process.environment(), has_setup=False)
    causes = [
        f"Jobs do not get the virtual environment `{prefix}`: it holds an editable install of your checkout, so the "
        "check would test your files and not the agent's."
        for prefix in environment.dropped
    ]
    causes += [
        f"The Python under `{prefix}` holds an editable install of your checkout, so the check may test your files "
        "and not the agent's."
        for prefix in environment.other_editable_installs()
    ]
    return [f"{cause} {_setup_advice(git)}" for cause in causes]


def of_guarded_files(plan: Plan, settings: Settings) -> list[str]:
    """The files that the agent itself will refuse to write."""
    found = []
    with suppress(UserError):  # preflight says that there is no such agent
        agent = agent_for(settings.agent, settings.agents)
        remedy = "Give --no-auto-approve and allow the edit" if agent.asks_approval else "Choose another agent"
        for task in plan.tasks if settings.auto_approve else ():
            paths = [path for path in (*task.files, *task.patterns) if agent.guarded and agent.guarded.search(path)]
            if paths and task.builds:
                cause = f"{task_name(task)} names {backticked(paths)}, which {agent.name} does not write unasked"
                found.append(capitalised(f"{cause}, so it may be held. {remedy}, or make that change yourself."))
    return found


def of_thin_texts(plan: Plan) -> list[str]:
    """A list's items are short by nature, and a task that only reports can well be a question."""
    tasks = [task for task in plan.tasks if task.issue or task.source_file]
    judged = [task for task in tasks if task.builds and not task.comments]
    lacks = {task.key: lack_of(task.body, task.title) for task in judged}
    keys = {lack: [key for key in lacks if lacks[key] is lack] for lack in Lack}
    thin = "; ".join(f"{key_names(plan, keys[lack], 20)} ({lack})" for lack in Lack if keys[lack])
    return [f"Too little for an agent to go on: {thin}. Say what is to be done, or leave it out."] if thin else []


def of_fixed_model(settings: Settings) -> list[str]:
    if not (settings.model or settings.models) or settings.agent not in BUILT_IN or settings.temporal:
        return []
    if agent_for(settings.agent, settings.agents).option("--model", "any", "-m"):
        return []
    return [f"The `args` of {settings.agent} name a model, so `--model` and `[models]` have no effect. Take it out."]


def _setup_advice(git: Git) -> str:
    files = git.files("HEAD") if git.resolve("HEAD") else ()
    commands = detect(Project(frozenset(files), partial(git.read, "HEAD")))
    check = f', with `check = "{commands.check}"`' if commands.setup and commands.check else ", and run the check in it"
    return f'Give each worktree its own: put `setup = "{commands.setup or _USUAL_SETUP}"` in {FILE_NAME}{check}.'
