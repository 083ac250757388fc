"""Which model a task's builder starts on."""

from parallel_issues.config.settings import AgentSettings, Settings
from parallel_issues.model.state import TaskState
from parallel_issues.model.task import Complexity, Plan, Task
from parallel_issues.structs import replace


def models_for(complexity: Complexity, settings: Settings) -> list[str | None]:
    """The first, and then one for each retry. None leaves the choice to the agent."""
    if settings.model:
        return [settings.model]
    usual, sizes = _usual_model(settings.agent, settings), list(Complexity)
    first, *larger = (settings.models.get(size, usual) for size in sizes[sizes.index(complexity) :])
    # The size of an agent's own choice is unknown, so it is taken only where no larger model is named.
    named = [model for model in larger if model and model != first]
    return list(dict.fromkeys([first, *(named or larger[-1:])]))


def next_model(planned: Task, task: TaskState, settings: Settings) -> str | None:
    builder = task.builder
    if builder is None:
        return None
    if builder.agent != settings.agent:  # the reviewer has taken over, and the names are another vendor's
        return _usual_model(builder.agent, settings)
    models = models_for(planned.complexity, settings)
    return models[min(task.model_steps, len(models) - 1)]


def shown_model(planned: Task, task: TaskState, settings: Settings) -> str | None:
    """That of its latest build, or else of its first."""
    return task.builds[-1].model if task.builds else next_model(planned, task, settings)


def on_larger_model(task: TaskState) -> TaskState:
    """For the retry of a task whose builder has failed."""
    return replace(task, model_steps=task.model_steps + 1) if task.builds else task


def with_models(plan: Plan, settings: Settings) -> Plan:
    tasks = (
        replace(task, model=models_for(task.complexity, settings)[0] if task.builds else None) for task in plan.tasks
    )
    return replace(plan, tasks=tuple(tasks))


def _usual_model(agent: str, settings: Settings) -> str | None:
    """On a cluster it is in each worker's own configuration."""
    return None if settings.temporal else settings.agents.get(agent, AgentSettings()).model
