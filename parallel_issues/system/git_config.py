"""The user's git settings, and the copy of them that a job gets."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from parallel_issues.structs import Struct
from parallel_issues.system import process

_ADVICE = "do not push: parallel-issues ships your work"
# git names this path in its error, so the agent learns why.
_NO_PUSH = f"{os.devnull}/{_ADVICE}"
# These describe the user's own git directory, branches and remotes.
_LEFT_BEHIND = re.compile(
    r"(include|includeif|extensions|branch|maintenance)\..*"
    r"|core\.(repositoryformatversion|bare|worktree|hookspath|sparsecheckout\w*)|index\.sparse|lfs\.storage"
    r"|remote\..+\.(fetch|push|pushurl|receivepack|mirror)|url\..*\.pushinsteadof|.*\.extraheader"
)
_SECRET = re.compile(r"token|pass|secret")
_USERINFO = re.compile(r"(?<=://)[^/@\s]*:[^/@\s]*@|(?:(?<=https://)|(?<=http://))[^/@\s]+@")
_IDENTITY = re.compile(r"(user|author|committer|gpg)\..*|commit\.gpgsign")
_FIXED = {
    "core.bare": "false",
    "core.logAllRefUpdates": "true",
    "core.sparseCheckout": "false",
    "core.splitIndex": "false",  # the index is read from outside, as one file
    "core.fsmonitor": "false",
    "gc.auto": "0",
    "maintenance.auto": "false",
    "lfs.storage": "lfs",  # in a shared store, `git lfs prune` would delete what only the user's branches need
}


class Setting(Struct, frozen=True):
    scope: str
    key: str  # its first and last part are in lower case
    value: str


class UserConfig(Struct, frozen=True):
    """As git sees it in the user's checkout, so with the includes that depend on where that is."""

    checkout: Path
    settings: tuple[Setting, ...]

    @classmethod
    def read(cls, checkout: Path, env: Mapping[str, str]) -> "UserConfig":
        # If that fails, so does the job's next git command, which says why.
        done = process.run(["git", "config", "--list", "-z", "--show-scope"], cwd=checkout, env=env, check=False)
        words = done.text.split("\0")
        entries = ((scope, *entry.partition("\n")) for scope, entry in zip(words[::2], words[1::2], strict=False))
        found = (Setting(scope, key, value if given else "true") for scope, key, given, value in entries)
        return cls(checkout, tuple(found))

    def get(self, key: str) -> str | None:
        return next((setting.value for setting in reversed(self.settings) if setting.key == key), None)

    def matching(self, pattern: str | re.Pattern[str]) -> dict[str, str]:
        return {setting.key: setting.value for setting in self.settings if re.fullmatch(pattern, setting.key)}

    @property
    def identity(self) -> dict[str, str]:
        """Who commits, and how it is signed."""
        return self.matching(_IDENTITY)

    @property
    def remotes(self) -> list[str]:
        return [key.removeprefix("remote.").removesuffix(".url") for key in self.matching(r"remote\..+\.url")]

    def for_job(self, *, sha256: bool) -> Iterator[tuple[str, str]]:
        """The settings of a private git directory: the user's, less credentials and the ability to push."""
        extensions = self.matching(r"extensions\.partialclone")
        if sha256:
            extensions["extensions.objectformat"] = "sha256"
        yield "core.repositoryformatversion", "1" if extensions else "0"
        yield from extensions.items()
        addresses = []
        for setting in self.settings:
            key, value = setting.key, _USERINFO.sub("", setting.value)
            if setting.scope == "command" or _LEFT_BEHIND.fullmatch(key) or _USERINFO.search(key):
                continue
            # A repository's own may be a filter's, as transcrypt's password is.
            if setting.scope not in ("local", "worktree") and _SECRET.search(key.rpartition(".")[2]):
                continue
            if re.fullmatch(r"remote\..+\.url", key):
                if ":" not in value and not value.startswith("~"):
                    value = os.path.normpath(self.checkout / value)
                addresses.append(value)
            yield key, value
        yield from _FIXED.items()
        yield from no_pushing(self.remotes, addresses)


def no_pushing(remotes: Iterable[str], addresses: Iterable[str] = ()) -> Iterator[tuple[str, str]]:
    for name in remotes:
        yield f"remote.{name}.pushurl", _NO_PUSH
        yield f"remote.{name}.receivepack", f"echo '{_ADVICE}' >&2; false"  # for an agent that mends the address
    # The empty prefix matches every address. The longest match wins, and the user may have rules of their own.
    for prefix in ("", *addresses):
        yield f"url.{_NO_PUSH}/.pushInsteadOf", prefix


def global_files(env: Mapping[str, str]) -> list[str]:
    """Where git looks for the user's global settings."""
    if "GIT_CONFIG_GLOBAL" in env:
        return [env["GIT_CONFIG_GLOBAL"]] if env["GIT_CONFIG_GLOBAL"] else []
    return [f"{env.get('XDG_CONFIG_HOME') or '~/.config'}/git/config", "~/.gitconfig"] if "HOME" in env else []


def config_text(settings: Iterable[tuple[str, str]]) -> bytes:
    """A settings file. `git config` would take a process for each line."""
    lines = []
    for key, value in settings:
        section, _, rest = key.partition(".")
        subsection, dot, name = rest.rpartition(".")
        header = f"{section} {_quoted(subsection)}" if dot else section
        lines.append(f"[{header}]\n\t{name} = {_quoted(value)}\n")
    return os.fsencode("".join(lines))


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'
