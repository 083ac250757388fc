"""`parallel-issues worker`."""

from typing import TYPE_CHECKING, Annotated

from parallel_issues.cli import options as o

if TYPE_CHECKING:
    from parallel_issues.cli.wiring import Wiring

Text = str | None


def worker(
    temporal: Annotated[Text, o.option("--temporal", "HOST:PORT", "The server (TEMPORAL_ADDRESS).")] = None,
    name: Annotated[Text, o.option("--name", "NAME", "As `status` shows it (this machine's name).")] = None,
    panes: Annotated[Text, o.option("--panes", "N", "Agents at a time on this machine (4).")] = None,
    ssh: Annotated[Text, o.option("--ssh", "USER@HOST", "How `attach` reaches this machine.")] = None,
    insecure: Annotated[bool, o.option("--temporal-insecure", None, "Allow plain text beyond loopback.")] = False,
) -> None:
    """Run this repository's jobs for a Temporal cluster. Ctrl-C drains."""
    import asyncio
    import time

    from parallel_issues.cli.main import INTERRUPTED
    from parallel_issues.cli.terminal import Terminal
    from parallel_issues.cli.wiring import Wiring, here, require_cluster_extra
    from parallel_issues.config.file import load_settings
    from parallel_issues.config.settings import Land
    from parallel_issues.errors import UserError
    from parallel_issues.structs import replace
    from parallel_issues.system.locks import locked

    require_cluster_extra()
    from parallel_issues.runners.cluster.host import Host, home_of
    from parallel_issues.runners.cluster.service import WorkerService

    git, _ = here()
    settings = load_settings(git.root, o.given(temporal=temporal, panes=panes, temporal_insecure=insecure))
    # As for pull requests, git may use the GitHub token where it has no other way to push.
    wiring, terminal = Wiring(git, replace(settings, land=Land.PR), "worker"), Terminal()
    endpoint, name, ssh = wiring.endpoint, _name(name), _destination(ssh)
    home = home_of(git, name)
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    with locked(home / "lock", wait=False) as ours:
        if not ours:
            raise UserError(f"A worker called {name} is already running in this clone. Give another --name.")
        for warning in _check_machine(wiring):
            terminal.warn(warning)

        def say(text: str) -> None:
            terminal.say(f"{time.strftime('%H:%M:%S')} {text}")

        host = Host(wiring.shared_remote, settings, endpoint, name, ssh, say)
        if not host.info.agents:
            raise UserError(
                "No agent is installed here. Install claude, codex or gemini, or add your own under [agents.NAME] in "
                ".parallel-issues.toml."
            )
        # Not asyncio.run, which would wait for the jobs that are being left to the next start.
        drained = asyncio.new_event_loop().run_until_complete(WorkerService(host).serve())
    raise SystemExit(0 if drained else INTERRUPTED)


def _name(given: str | None) -> str:
    import re
    import socket

    from parallel_issues.errors import UserError

    name = re.sub(r"[^A-Za-z0-9]+", "-", socket.gethostname().partition(".")[0]).strip("-") if given is None else given
    if not re.fullmatch(r"[A-Za-z0-9](?:\.?[A-Za-z0-9_-]){0,62}", name) or name.endswith(".lock"):
        raise UserError(f"{name!r} cannot be a worker's name. Give a --name of letters, digits, dots and hyphens.")
    return name


def _destination(given: str | None) -> str:
    import getpass
    import socket
    from contextlib import suppress

    from parallel_issues.errors import UserError
    from parallel_issues.runners.cluster.inspector import SSH_DESTINATION

    if given is None:
        with suppress(OSError, KeyError):  # a container's user may have no name
            return f"{getpass.getuser()}@{socket.gethostname()}"
        return socket.gethostname()
    if not SSH_DESTINATION.fullmatch(given):
        raise UserError(f"--ssh takes what ssh takes as a destination, such as ana@build-2, and not {given!r}.")
    return given


def _check_machine(wiring: "Wiring") -> list[str]:
    from parallel_issues.cli import preflight
    from parallel_issues.errors import Outage
    from parallel_issues.lifecycle.branches import run_branch

    warnings = preflight.require(list(preflight.tools(wiring)))
    try:
        if commit := wiring.git.resolve("HEAD"):
            wiring.shared_remote.check_push(commit, run_branch(wiring.run_id))
    except Outage as error:  # a restart must not fail on this while its jobs' leases run out
        warnings.append(f"{error}. No job can start here until that passes.")
    return warnings
