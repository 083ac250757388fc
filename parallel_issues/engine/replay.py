"""Moving a change from the commit that it builds on to another, whatever history the two have in common."""

from parallel_issues.model.commit import Merge
from parallel_issues.model.stages import Work
from parallel_issues.ports import VersionControl
from parallel_issues.structs import replace


def applied(git: VersionControl, base: str, head: str, onto: str) -> Merge:
    """What lies between `base` and `head`, applied to the tree `onto`.

    A plain merge would take a squashed parent's work for part of the change. `merge-tree --merge-base` needs
    git 2.40, so a commit that is on no branch makes `base` the merge base.
    """
    if onto == git.tree(base):
        return Merge(git.tree(head), ())
    return git.merge(git.commit(onto, [base], "The new base"), head)


def rebased(git: VersionControl, work: Work, onto: str, tree: str, message: str) -> str:
    """Its commits one by one, or else one with `message`. Either way it ends with `tree`."""
    commits, below, head = git.headers(work.head, [work.base]), work.base, onto
    for commit in commits:
        if commit.parents != (below,) or (step := applied(git, below, commit.id, git.tree(head))).conflicts:
            break
        below, head = commit.id, git.recommit(replace(commit, tree=step.tree, parents=(head,)))
    return head if below == work.head and git.tree(head) == tree else git.commit(tree, [onto], message)
