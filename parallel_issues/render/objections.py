"""What the guard has against a diff, in words."""

from collections.abc import Sequence

from parallel_issues.model.diff import LARGEST_FILE, GuardRule, Objection
from parallel_issues.planning.names import backticked, path_text
from parallel_issues.render import markdown as md
from parallel_issues.text import counted, listing, printable

_PHRASES = {
    GuardRule.SECRET: "has {secret} in {paths}",
    GuardRule.CONFLICT_MARKERS: "leaves conflict markers in {paths}",
    GuardRule.OUTSIDE_LINK: "adds {paths}, a link that leads out of the repository",
    GuardRule.LARGE_FILE: f"adds {{paths}}, of over {LARGEST_FILE >> 20} MB",
    GuardRule.BUILD_FOLDER: "adds the dependency or build folder {paths}",
    GuardRule.SETTINGS: "changes this tool's settings in {paths}",
    GuardRule.CHECK_SCRIPT: "changes what the check runs in {paths}",
    GuardRule.CI_FILE: "changes CI in {paths}",
    GuardRule.PROTECTED: "changes the protected {paths}",
    GuardRule.TEST_FILE_DELETED: "deletes the test file {paths}",
    GuardRule.FEWER_TESTS: "leaves fewer tests in {paths}",
    GuardRule.SKIP: "adds a skip in {paths}",
}
_INSTRUCTIONS = {
    GuardRule.SECRET: "Take the secret out. Read it from the environment at run time, and use a made-up one in tests.",
    GuardRule.CONFLICT_MARKERS: "Resolve the conflict, and remove its markers.",
    GuardRule.OUTSIDE_LINK: "Delete the link.",
    GuardRule.LARGE_FILE: "Delete the large file.",
    GuardRule.BUILD_FOLDER: "Delete the folder, or take it out of git and add it to .gitignore.",
}
_UNDO = (
    "A change to what judges your work needs a person's leave. Undo it and do the task without it. If that cannot "
    "be done, say why in your summary."
)
_MOST_FILES = 30


def what_it_does(objections: Sequence[Objection]) -> str:
    """To follow "it", as in "it adds a skip in `test_a.py`"."""
    paths: dict[tuple[GuardRule, str], list[str]] = {}
    for objection in objections:
        paths.setdefault((objection.rule, objection.source), []).append(objection.path)
    return listing(
        _PHRASES[rule].format(
            paths=backticked(names, 3),
            secret=f"a secret from {backticked([source])}" if source else "the forge's token",
        )
        for (rule, source), names in paths.items()
    )


def diff_lines(objections: Sequence[Objection]) -> list[str]:
    """Each file's name, and below it the lines in question."""
    lines = []
    for objection in [each for each in objections if each.lines or each.more_lines][:_MOST_FILES]:
        more = [f"… and {counted(objection.more_lines, 'more line')}"] if objection.more_lines else []
        lines += [f"{path_text(objection.path)}:", *map(printable, objection.lines), *more]
    return lines


def diff_block(objections: Sequence[Objection], limit: int = 20_000) -> str:
    lines = diff_lines(objections)
    return md.fenced(md.clipped("\n".join(lines), limit), "diff") if lines else ""


def leave_section(objections: Sequence[Objection], command: str, limit: int) -> str:
    """For the pull request."""
    if not objections:
        return ""
    why = md.prose(f"This stays a draft, as it {what_it_does(objections)}.")
    how = f"To give leave, run {md.code(command)} where the run was started."
    return md.blocks("## Needs a person's leave", why, diff_block(objections, limit), how)


def instructions(objections: Sequence[Objection]) -> str:
    """For the agent."""
    steps = dict.fromkeys(_INSTRUCTIONS.get(objection.rule, _UNDO) for objection in objections)
    return md.blocks(md.bullets(steps), diff_block(objections))


def objections_json(objections: Sequence[Objection]) -> list[dict[str, object]]:
    return [{"rule": each.rule.value, "path": each.path, "lines": list(each.lines)} for each in objections]
