"""A policy as bubblewrap's command line. Only what is named is mounted: a read-only mount does not block a socket."""

import os
from collections.abc import Iterator
from enum import Enum
from pathlib import Path

from parallel_issues.system.sandbox.policy import SYSTEM, Policy, is_under

PROGRAM = "bwrap"
INSTALL = "Install bubblewrap with your package manager, such as `apt install bubblewrap`"
REMEDY = (
    "bubblewrap needs user namespaces. Many containers forbid them, and Ubuntu 24.04 allows them only to programs "
    "with an AppArmor profile. Allow them"
)
TMPDIR = "/var/tmp"  # not /tmp, as Codex will not keep its programs in a home under the temporary folder
_TEMPORARY = (Path("/tmp"), Path(TMPDIR))
_OWN = (Path("/dev"), Path("/proc"))
_ISOLATION = ("--unshare-all", "--cap-drop", "ALL", "--die-with-parent", "--new-session", "--as-pid-1")
_MOST_LINKS = 40


class _Mount(Enum):
    EMPTY = "--tmpfs"
    READ = "--ro-bind"
    WRITE = "--bind-try"  # a worktree may not exist yet
    TEMPORARY = "temporary"


def arguments(policy: Policy) -> list[str]:
    mounts, links = _mounts_and_links(policy)
    # The folders that lead to a mount would be writable under /tmp, so that a stray write seemed to succeed.
    shown = (path for path, mount in mounts.items() if mount is not _Mount.EMPTY)
    leading = {top for path in (*shown, *links) for top in path.parents if top.parent in _TEMPORARY}
    mounts = dict.fromkeys(leading, _Mount.EMPTY) | mounts

    words = [*_ISOLATION, "--dev", "/dev", "--proc", "/proc"]
    made: dict[Path, _Mount] = {}
    for path, mount in sorted(mounts.items(), key=lambda item: len(item[0].parts)):
        around = _mount_around(path, made)
        is_visible = around in (_Mount.READ, _Mount.WRITE)
        needs_no_cover = mount is _Mount.EMPTY and not is_visible and path not in leading
        if mount is around or needs_no_cover:
            continue
        if mount is _Mount.TEMPORARY:
            words += ["--bind", str(policy.temporary), str(path)]
        elif mount is not _Mount.EMPTY:
            words += [mount.value, str(path), str(path)]
        elif path.is_dir():
            words += [mount.value, str(path)]
        else:
            words += ["--ro-bind", os.devnull, str(path)]
            continue
        made[path] = mount
    for link, target in links.items():
        if _mount_around(link, made) not in (_Mount.READ, _Mount.WRITE) and link not in made:
            words += ["--symlink", target, str(link)]
    for path in (*(path for path, mount in made.items() if mount is _Mount.EMPTY), Path("/")):
        words += ["--remount-ro", str(path)]
    return [*words, "--"]


def _mounts_and_links(policy: Policy) -> tuple[dict[Path, _Mount], dict[Path, str]]:
    """What the policy asks for at each real path, and the links on the way to those that are to be seen."""
    writable = (*policy.writable, policy.home)
    mounts = dict.fromkeys(_TEMPORARY, _Mount.TEMPORARY)
    links: dict[Path, str] = {}
    layers = (SYSTEM, _Mount.READ), (policy.hidden, _Mount.EMPTY), (policy.readable, _Mount.READ)
    for paths, mount in (*layers, (writable, _Mount.WRITE)):
        for path in paths if mount is _Mount.WRITE else filter(os.path.exists, paths):
            real = Path(os.path.realpath(path))
            if is_under(real, _OWN) and mount is not _Mount.WRITE:
                continue
            if mount is not _Mount.EMPTY:
                mounts[real] = mount
                links.update(links_to(path) if real != path else ())
            elif real not in _TEMPORARY and real != real.parent:
                mounts[real] = mount
    return mounts, links


def _mount_around(path: Path, made: dict[Path, _Mount]) -> _Mount | None:
    return next((made[parent] for parent in path.parents if parent in made), None)


def links_to(path: Path, depth: int = 0) -> Iterator[tuple[Path, str]]:
    """The symbolic links that are followed on the way to a path, each with its text."""
    for step in (*reversed(path.parents), path):
        if step.is_symlink() and depth < _MOST_LINKS:
            link = Path(os.path.realpath(step.parent), step.name)
            yield link, str(link.readlink())
            yield from links_to(link.parent / link.readlink(), depth + 1)
