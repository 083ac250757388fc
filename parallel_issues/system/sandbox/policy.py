"""What the programs in a sandbox may reach. Whatever is not named here is out of reach."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from parallel_issues.config.hosts import HostPort
from parallel_issues.structs import Struct, field

SYSTEM = tuple(map(Path, (
    "/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/opt", "/sys", "/snap", "/nix/store",
    "/gnu/store", "/run/current-system", "/home/linuxbrew/.linuxbrew", "/var/lib/dpkg", "/var/cache/fontconfig",
)))  # fmt: skip
# Their owner can read them, and in a container that is often us.
SYSTEM_SECRETS = tuple(map(Path, (
    "/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-", "/etc/ssh", "/etc/ssl/private",
)))  # fmt: skip


class Policy(Struct, frozen=True):
    """Where two paths overlap, the longer one decides. For the same path, access wins over `hidden`."""

    home: Path
    temporary: Path  # emptied at each start
    readable: tuple[Path, ...] = ()  # beside the system's folders
    writable: tuple[Path, ...] = ()
    hidden: tuple[Path, ...] = ()
    hosts: tuple[HostPort, ...] = ()
    # Put into `home` at each start, by relative path: a file's content, or where a link leads.
    home_files: Mapping[str, bytes | str] = field(default_factory=dict)


def is_under(path: Path, folders: Iterable[Path]) -> bool:
    text = f"{path}/"  # Path.is_relative_to is too slow for all the pairs that are compared
    return any(text.startswith(f"{str(folder).rstrip('/')}/") for folder in folders)
