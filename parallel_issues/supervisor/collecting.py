"""Taking over what a job did in its private git directory: commits, index, stash and LFS objects."""

import hashlib
import os
import shutil
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from parallel_issues.structs import Struct
from parallel_issues.system import process
from parallel_issues.system.files import remove_tree
from parallel_issues.system.git_folder import GitFolder
from parallel_issues.system.private_git import UNFINISHED, PrivateGit
from parallel_issues.system.worktree import Worktree

_AUTOSTASHES = ("rebase-merge/autostash", "rebase-apply/autostash", "MERGE_AUTOSTASH")
# Through a pack, so that every object's name is computed again.
_TRANSFER = (
    'GIT_ALTERNATE_OBJECT_DIRECTORIES="$1" git pack-objects -q --revs --stdout --window=0 --missing=allow-promisor'
    " | git unpack-objects -q"
)


class Collected(Struct, frozen=True):
    """Commits that are now in the user's repository, but may be on no branch."""

    stashes: tuple[str, ...] = ()
    branches: tuple[str, ...] = ()  # the tips of those that the agent made or moved, or of a detached HEAD
    fetched: tuple[str, ...] = ()  # other people's


def collect(tree: Worktree, private: PrivateGit, branch: str, start: str) -> Collected:
    """Bring the worktree's registration to where the agent left its git. Safe to do again."""
    folder = private.folder
    refs, given = folder.refs(), GitFolder(private.template).refs()
    own_ref, head_ref = f"refs/heads/{branch}", folder.head_ref()
    tip = refs.get(own_ref)
    head = refs.get(head_ref) if head_ref else next(iter(folder.ids("HEAD")), None)
    moved = {ref: commit for ref, commit in refs.items() if given.get(ref) != commit and ref != own_ref}
    branches = [commit for ref, commit in moved.items() if ref.startswith("refs/heads/")] + folder.detached_tips()
    stashes = [*folder.stashes(), *filter(None, [refs.get("refs/stash")])]
    stashes += [commit for name in _AUTOSTASHES for commit in folder.ids(name)]
    fetched = [commit for ref, commit in moved.items() if ref.startswith("refs/remotes/")]
    lines = folder.text("FETCH_HEAD").split("\n")
    fetched += [commit for commit in folder.ids("FETCH_HEAD") if not _is_from_itself(commit, lines)]
    merging = folder.ids("MERGE_HEAD")

    commits = {*filter(None, (tip, head)), *branches, *stashes, *merging} - {start}
    here = {start} | take_index_and_objects(tree, folder, start, commits)
    if tip in here and tip != start:
        tree.set_branch(branch, str(tip))
    if head in here and head_ref != own_ref:
        tree.run("update-ref", "--no-deref", "HEAD", str(head))
    for name in (*UNFINISHED, "MERGE_HEAD"):
        remove_tree(tree.git_dir / name)
        for file in filter(folder.file, (name, *folder.names(name))):
            (tree.git_dir / file).parent.mkdir(parents=True, exist_ok=True)
            (tree.git_dir / file).write_bytes(folder.read(file))
    if not here.issuperset(merging):
        remove_tree(tree.git_dir / "MERGE_HEAD")
    return Collected(_among(stashes, here), _among(branches, here - {start}), tuple(dict.fromkeys(fetched)))


def take_index_and_objects(tree: Worktree, folder: GitFolder, known: str, commits: Collection[str] = ()) -> set[str]:
    """Gives those of `commits` that could be read. `known` is a commit that the user's repository has."""
    changes = _index_changes(tree, folder)
    blobs = {entry.split()[1] for entry in changes if entry.startswith(("100", "120"))}
    here = _take_objects(tree, folder, {*commits, *blobs}, known)
    lost = blobs - here  # their files are staged afresh
    tree.update_index((entry for entry in changes if entry.split()[1] not in lost), "--index-info")
    if folder.file("info/sparse-checkout") and folder.file("index"):  # files that it left out were not deleted
        skipped = [entry[2:] for entry in _list_index(tree, folder, "-t") or () if entry.startswith("S ")]
        absent = [path for path in skipped if not os.path.lexists(tree.root / path)]
        tree.update_index(absent, "--skip-worktree", "--stdin")
    take_lfs_objects(tree, folder)
    return here


def take_lfs_objects(tree: Worktree, folder: GitFolder) -> None:
    for name in folder.names("lfs/objects"):
        source, target = folder.file(name), tree.lfs_store / Path(name).relative_to("lfs")
        if not source or target.exists():
            continue
        with source.open("rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() != source.name:
                continue
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f"draft-{os.urandom(8).hex()}")
        try:
            shutil.copyfile(source, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def _index_changes(tree: Worktree, folder: GitFolder) -> list[str]:
    """Input for `update-index --index-info`. Only entries are taken, and no flags that would hide an edit."""
    if not folder.file("index") or folder.read("index") == GitFolder(tree.git_dir).read("index"):
        return []
    theirs = _list_index(tree, folder, "-s")
    if theirs is None:
        return []
    ours = tree.names("ls-files", "-sz")
    gone = set(ours).difference(theirs)
    new = set(theirs).difference(ours)
    paths = {entry.partition("\t")[2]: entry.split()[1] for entry in (*gone, *new)}
    removals = [f"0 {'0' * len(blob)} 0\t{path}" for path, blob in paths.items()]
    return removals + [entry for entry in theirs if entry.partition("\t")[2] in paths]


def _list_index(tree: Worktree, folder: GitFolder, option: str) -> list[str] | None:
    """None if it is damaged."""
    env = {"GIT_INDEX_FILE": str(folder.path / "index"), "GIT_ALTERNATE_OBJECT_DIRECTORIES": _objects(folder)}
    done = tree.run("ls-files", "-z", option, env=env, check=False)
    return None if done.status else list(filter(None, done.text.split("\0")))


def _take_objects(tree: Worktree, folder: GitFolder, wanted: set[str], known: str) -> set[str]:
    """Gives those that are whole. Raises if they cannot be written."""

    def transfer(objects: Iterable[str], *, check: bool) -> int:
        listed = "".join(f"{name}\n" for name in (*objects, f"^{known}")).encode()
        argv = ["/bin/sh", "-c", _TRANSFER, "sh", _objects(folder)]
        return process.run(argv, cwd=tree.root, env=tree.git_env, stdin=listed, timeout=3600, check=check).status

    if wanted and transfer(wanted, check=False):
        wanted = set(_whole(tree, folder, wanted, known))
        transfer(wanted, check=True)
    return wanted


def _whole(tree: Worktree, folder: GitFolder, objects: Iterable[str], known: str) -> Iterator[str]:
    env = {"GIT_ALTERNATE_OBJECT_DIRECTORIES": _objects(folder)}
    for name in objects:
        walk = ["rev-list", "--quiet", "--objects", "--missing=allow-promisor", name, f"^{known}"]
        if not tree.run(*walk, env=env, check=False).status:
            yield name


def _objects(folder: GitFolder) -> str:
    """Quoted, as the path may hold a colon."""
    return '"' + str(folder.path / "objects").replace("\\", "\\\\").replace('"', '\\"') + '"'


def _is_from_itself(commit: str, fetch_head: Iterable[str]) -> bool:
    return any(line.startswith(commit) and line.endswith((" of .", "\t.")) for line in fetch_head)


def _among(commits: Iterable[str], here: Collection[str]) -> tuple[str, ...]:
    return tuple(commit for commit in dict.fromkeys(commits) if commit in here)
