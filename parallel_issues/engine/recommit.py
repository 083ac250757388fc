"""Making a task's commits again with the same files, so that what was proved of them still holds."""

from collections.abc import Callable, Iterable, Mapping

from parallel_issues.engine import work as works
from parallel_issues.engine.context import Context
from parallel_issues.model.commit import Header, tasks_named
from parallel_issues.model.stages import Work
from parallel_issues.model.state import TaskState
from parallel_issues.render.message import with_trailer
from parallel_issues.structs import replace


def with_trailers(ctx: Context, task: TaskState, work: Work) -> Work | None:
    """For a rebase merge, which lands the commits with their own messages. None if each new one has a trailer."""
    commits = ctx.git.headers(work.head, [work.base, *filter(None, [task.publication.pushed])])

    def marked(commit: Header) -> str:
        is_fine = tasks_named(commit.message) or len(commit.parents) > 1
        return commit.message if is_fine else with_trailer(commit.message, task)

    head = _copied(ctx, commits, {}, marked).get(work.head)
    return works.move_to(ctx, task, head, work.base) if head else None


def onto_same_files(ctx: Context, task: TaskState, work: Work, dropped: str) -> Work | None:
    """Where commits were only reworded or squashed, the base branch has another with the files of the dropped one."""
    if dropped != work.base or task.publication.has_human_commits or task.brief.unresolved:
        return None
    git, tree = ctx.git, ctx.git.tree(dropped)
    same_files = next((commit.id for commit in git.headers(ctx.base(task), [dropped]) if commit.tree == tree), None)
    commits = git.headers(work.head, [dropped])
    known = {dropped, *(commit.id for commit in commits)}
    # Any other parent comes from a merge of the old history, and would bring that along.
    if same_files is None or not all(known.issuperset(commit.parents) for commit in commits):
        return None
    head = _copied(ctx, commits, {dropped: same_files}, lambda commit: commit.message)[work.head]
    return works.move_to(ctx, task, head, same_files)


def _copied(
    ctx: Context, commits: Iterable[Header], moved: Mapping[str, str], message_for: Callable[[Header], str]
) -> dict[str, str]:
    """The copy of each commit that gets another message or parent."""
    copies = dict(moved)
    for commit in commits:
        parents = tuple(copies.get(parent, parent) for parent in commit.parents)
        if (wanted := replace(commit, parents=parents, message=message_for(commit))) != commit:
            copies[commit.id] = ctx.git.recommit(wanted)
    return copies
