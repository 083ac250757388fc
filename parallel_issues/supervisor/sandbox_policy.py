"""What a job's sandbox may reach, from the settings and the user's environment."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from parallel_issues.agents.base import Agent
from parallel_issues.agents.sandbox_needs import FOLDER_VARIABLES, needs_of
from parallel_issues.config.hosts import HostPort
from parallel_issues.config.settings import Settings
from parallel_issues.structs import Struct
from parallel_issues.system.sandbox import registries
from parallel_issues.system.sandbox.policy import SYSTEM_SECRETS, Policy, is_under
from parallel_issues.system.sandbox.programs import Programs

_CERTIFICATES = re.compile(r"SSL_CERT_(?:FILE|DIR)|\w+_(?:CA_CERTS|CA_BUNDLE|CAINFO|CAFILE)|PIP_CERT", re.IGNORECASE)
_PLACES_TO_WRITE = re.compile(
    r"XDG_\w+_(?:HOME|DIR)|\w*CACHE\w*|(?:CARGO|GRADLE_USER|PRE_COMMIT|GEM|PNPM)_HOME|GOPATH|GOBIN|TE?MP", re.IGNORECASE
)
_DROPPED = ("SSH_AUTH_SOCK", "GNUPGHOME", "DBUS_SESSION_BUS_ADDRESS", "TMUX_TMPDIR", *FOLDER_VARIABLES)
_SECRETS_IN_HOME = (".ssh", ".gnupg", ".config/gh", ".config/tea", ".git-credentials", ".netrc")
_SECRET_PLACES = ("GH_CONFIG_DIR", "GNUPGHOME", "SSH_AUTH_SOCK", "XDG_RUNTIME_DIR")
# Or every report would name the hosts of updates and telemetry.
_QUIET = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}


class JobPlaces(Struct, frozen=True):
    home: Path
    temporary: Path
    readable: tuple[Path, ...] = ()
    writable: tuple[Path, ...] = ()
    hidden: tuple[Path, ...] = ()  # where other jobs are
    linked: tuple[Path, ...] = ()  # readable, and also looked for under `~`
    commands: tuple[Sequence[str], ...] = ()  # that git may start


def users_home(env: Mapping[str, str]) -> Path:
    return Path(env.get("HOME") or Path.home())


def named_paths(entries: Iterable[str], checkout: Path, env: Mapping[str, str]) -> list[Path]:
    """Those of `sandbox_read` or `sandbox_write`. A relative one counts from the checkout."""
    home = str(users_home(env))
    expanded = (re.sub(r"^(?:~|\$HOME|\$\{HOME\})(?=/|$)", lambda _: home, entry) for entry in entries)
    return [Path(os.path.normpath(checkout / entry)) for entry in expanded]


def policy_for(
    settings: Settings, agent: Agent | None, checkout: Path, env: Mapping[str, str], places: JobPlaces
) -> Policy:
    home, needs = users_home(env), needs_of(agent)
    to_read = named_paths(settings.sandbox_read, checkout, env)
    to_write = named_paths(settings.sandbox_write, checkout, env)
    writable = (*places.writable, *to_write)
    programs = Programs(env, home, (home, checkout, Path("/tmp"), *places.hidden), writable)
    commands = [("sh", "-c", command) for command in (settings.setup, *(g.command for g in settings.check)) if command]
    installed = programs.needed_for(
        [*places.commands, *commands, (*agent.command, *agent.settings.args) if agent else ()]
    )
    # `~` is the sandbox's own home, so what is looked for there gets a link.
    linked = (*programs.companions(), *filter(Path.exists, (*places.linked, *to_read)))
    in_home = (path for path in (*linked, *to_write) if home in path.parents)
    links = {str(path.relative_to(home)): path for path in in_home} | needs.links(home, env)
    links = {name: path for name, path in links.items() if not any(str(top) in links for top in Path(name).parents)}
    files = registries.mirror_files(home, env) | needs.files(home, env)
    certificates = [Path(value) for name, value in env.items() if _CERTIFICATES.fullmatch(name) and value[:1] == "/"]
    # A path below a writable one may have become a link to anywhere.
    wanted = (*installed, *certificates, *links.values(), *linked)
    readable = (path for path in wanted if not is_under(path, writable))
    listed = filter(None, map(HostPort.parse, settings.sandbox_hosts))
    return Policy(
        places.home,
        places.temporary,
        (*readable, *places.readable),
        tuple(path for path in writable if not is_under(path.parent, to_write) or path in places.writable),
        (home, checkout, *places.hidden, *_secrets(home, env)),
        (*needs.hosts(home, env), *registries.registry_hosts(home, env), *listed),
        {name: str(path) for name, path in links.items()}
        | {name: data for name, data in files.items() if not is_under(Path(name), map(Path, links))},
    )


def environment_in(policy: Policy, env: Mapping[str, str]) -> dict[str, str]:
    """Less the variables that name a place which is out of reach, so that programs fall back on the sandbox's home."""

    def is_useless(name: str, value: str) -> bool:
        outside = _PLACES_TO_WRITE.fullmatch(name) and value[:1] == "/" and not is_under(Path(value), policy.writable)
        return bool(outside) or name in _DROPPED

    return _QUIET | {name: value for name, value in env.items() if not is_useless(name, value)}


def _secrets(home: Path, env: Mapping[str, str]) -> list[Path]:
    """These stay hidden even in a folder that is opened, unless they are named themselves."""
    found = [*SYSTEM_SECRETS, *(home / name for name in _SECRETS_IN_HOME)]
    found += (Path(env[name]) for name in _SECRET_PLACES if env.get(name))
    found += [Path(env["XDG_CONFIG_HOME"], "gh")] if env.get("XDG_CONFIG_HOME") else []
    return found + [Path(folder, f"tmux-{os.getuid()}") for folder in (env.get("TMUX_TMPDIR"), "/tmp") if folder]
