"""What would keep every task from getting its branch or its pull request, found before any agent builds."""

from parallel_issues.config.file import FILE_NAME
from parallel_issues.config.settings import Land
from parallel_issues.errors import UserError
from parallel_issues.lifecycle.branches import folder_obstacle, wanted_branch
from parallel_issues.model.forge import NameRule
from parallel_issues.model.task import Task
from parallel_issues.runs.base_branch import remote_branches
from parallel_issues.runs.services import Services

_DEMANDS = {"starts_with": "start with", "ends_with": "end with", "contains": "contain", "regex": "match"}


def branch_problem(services: Services, task: Task) -> str | None:
    settings = services.settings
    name, by_pull = wanted_branch(settings, services.run_id, task), settings.land is Land.PR
    if settings.branch_name:
        existing = [*services.git.branches(), *remote_branches(services.push_remote if by_pull else None)]
        if obstacle := folder_obstacle(name, existing):
            return (
                f"git cannot have a branch {name} beside the branch {obstacle}. Rename that, or change `branch_name`."
            )
    if by_pull and not settings.push_to and (rule := services.tracker.name_rule(name)):
        folder = rule.pattern if rule.operator == "starts_with" and not rule.negate else "feature/"
        return (
            f"{settings.forge.label} would refuse the branch {name}: {_in_words(rule)}. Set a `branch_name` that "
            f'it allows in {FILE_NAME}, as in `branch_name = "{folder}{{key}}-{{slug}}"`.'
        )
    return None


def check_template(services: Services, commit: str) -> None:
    path = services.settings.pr.template
    if services.settings.land is Land.PR and isinstance(path, str) and services.git.read(commit, path) is None:
        raise UserError(
            f"`pr.template` is {path}, and the commit that work starts from has no such file. "
            "Correct the path, or commit and push the file."
        )


def _in_words(rule: NameRule) -> str:
    if not rule.operator:
        return "a ruleset restricts the creation of branches by that name"
    return f"a ruleset says that names must {'not ' * rule.negate}{_DEMANDS[rule.operator]} `{rule.pattern}`"
