"""What the read-only members of a crew are told."""

from collections.abc import Mapping

from parallel_issues.config.settings import Settings
from parallel_issues.model.state import Member
from parallel_issues.model.task import Task
from parallel_issues.render.markdown import blocks, code, fenced, section
from parallel_issues.render.prompt import findings_part, prompt_variables, task_part
from parallel_issues.render.templates import References
from parallel_issues.text import printable


def member_prompt(
    references: References, task: Task, member: Member, *, base: str | None, patch: str, findings: Mapping[str, str]
) -> str:
    variables = prompt_variables(task, Settings())
    own = {"member": member.name, "brief": member.brief, "reviewing": bool(patch)}
    whole = f"{code(f'git diff {base} HEAD')} shows all of it."
    return printable(
        blocks(
            references.render("crew-template.md", variables | own),
            references.render("eval-criteria.md", variables),
            task_part(task),
            findings_part(findings),
            section("# The change", patch and whole, patch and fenced(patch, "diff")),
        )
    )
