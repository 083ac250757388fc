"""The user's git settings that name programs, for the tool's own git commands, which run outside the sandbox.

git starts those programs in the worktree, so `./scripts/clean` would be the agent's file.
"""

import re
import shlex
from pathlib import Path

from parallel_issues.system.git_config import Setting, UserConfig

_DRIVERS = r"filter\..+\.(clean|smudge|process)|merge\..+\.driver|diff\..+\.(textconv|command)|diff\.external"
# These take no program from a worktree, and need the user's objects and keys.
_SELF_CONTAINED = re.compile(r"\"?(/[\w./-]*/)?git[- ](lfs|crypt)\"? [a-z -]+(%f)?")
_PLACEHOLDERS = {"clean": "f", "smudge": "f", "driver": "OABLPSXY"}


def drivers(config: UserConfig) -> dict[str, str]:
    """The filters, merge drivers and diff drivers that may run a file of the worktree."""
    found = config.matching(_DRIVERS)
    return {key: command for key, command in found.items() if command and not _SELF_CONTAINED.fullmatch(command)}


def confined(config: UserConfig, wrapper: Path) -> dict[str, str]:
    """Settings that have each driver started by `wrapper`."""
    settings = {}
    for key, command in drivers(config).items():
        kind, program, arguments = key.rpartition(".")[2], shlex.quote(str(wrapper)), []
        # git quotes what it fills in, which would not hold inside our own quotes.
        for number, letter in enumerate(_PLACEHOLDERS.get(kind, ""), 1):
            command = "%%".join(part.replace(f"%{letter}", f'"${number}"') for part in command.split("%%"))
            arguments.append(f"%{letter}")
        if arguments:
            program = program.replace("%", "%%")
        else:
            command += ' "$@"'
        settings[key] = " ".join([program, "/bin/sh", "-c", shlex.quote(command), "sh", *arguments])
    return settings


def with_signers_anchored(config: UserConfig) -> UserConfig:
    """A signing program that is named by a relative path is the one in the user's checkout."""
    programs = config.matching(r"gpg\.(.+\.)?program").items()
    relative = ((key, path) for key, path in programs if "/" in path and not path.startswith("~"))
    anchored = (Setting("local", key, str(config.checkout / path)) for key, path in relative)
    return UserConfig(config.checkout, (*config.settings, *anchored))


def turned_off(config: UserConfig) -> dict[str, str]:
    """Settings with which no filter runs. A filtered file may then look changed."""
    filters = [key for key in drivers(config) if key.startswith("filter.")]
    return dict.fromkeys(filters, "") | {f"{key.rpartition('.')[0]}.required": "false" for key in filters}
