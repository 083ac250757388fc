"""The real things behind the ports, for one checkout. Each is made, and its library loaded, on first use."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from parallel_issues.config.settings import Land, Settings
from parallel_issues.errors import UserError
from parallel_issues.system.git import Git
from parallel_issues.system.store import Store

if TYPE_CHECKING:
    from collections.abc import Callable

    from parallel_issues.github.address import Address
    from parallel_issues.ports import Forge, Tracker
    from parallel_issues.render.templates import References
    from parallel_issues.runners.local import LocalRunner
    from parallel_issues.system.remote import Remote

COLLECTING_PATIENCE = 300  # seconds; nothing else is waiting then


def here() -> tuple[Git, Store]:
    git = Git.find(Path.cwd())
    return git, Store(git.home)


@dataclass(frozen=True)
class Wiring:
    git: Git
    settings: Settings
    run_id: str
    say: "Callable[[str], None]" = lambda text: None

    @cached_property
    def known_address(self) -> "Address | None":
        from parallel_issues.github.address import locate

        return locate(self.git, self.settings.repo)

    @property
    def address(self) -> "Address":
        if self.known_address is None:
            raise UserError(
                "This checkout's `origin` names no GitHub repository. Give --repo OWNER/NAME, or work without GitHub: "
                "--issues FILE, --tasks DIR or --list FILE, with --land local."
            )
        return self.known_address

    @cached_property
    def token(self) -> str:
        from parallel_issues.github.address import find_token

        return find_token(self.address.host)

    @cached_property
    def tracker(self) -> "Tracker":
        from parallel_issues.github.connect import connect

        def on_wait(cause: str, seconds: float) -> None:
            if seconds >= 2:
                self.say(f"{cause.rstrip('.')}. Trying again in {seconds:.0f} s.")

        patience = min(COLLECTING_PATIENCE, self.settings.ci_timeout)
        return connect(self.address, self.token, patience=patience, on_wait=on_wait)[0]

    @cached_property
    def forge(self) -> "Forge":
        """Impatient, because the engine has other tasks to see to, and does its own waiting."""
        from parallel_issues.github.connect import connect

        return connect(self.address, self.token, patience=min(3, self.settings.ci_timeout))[1]

    @cached_property
    def remote(self) -> "Remote | None":
        from parallel_issues.system.remote import Remote, remote_name, token_credentials

        if (name := remote_name(self.git)) is None:
            return None
        if self.settings.land is not Land.PR or self.known_address is None:
            return Remote(self.git, name)
        try:
            return Remote(self.git, name, token_credentials(self.address.host, self.token))
        except UserError:  # whoever needs the token for the API says that it is missing
            return Remote(self.git, name)

    @cached_property
    def runner(self) -> "LocalRunner":
        from parallel_issues.runners.local import LocalRunner

        return LocalRunner(self.git, self.settings, self.run_id)

    @cached_property
    def references(self) -> "References":
        from parallel_issues.system.references import load_references

        return load_references(self.git.root)
