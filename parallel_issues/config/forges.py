"""The kinds of forge, and what the rest of the tool has to know about each."""

from enum import StrEnum

from parallel_issues.structs import Struct


class Capabilities(Struct, frozen=True):
    name: str
    folders: tuple[str, ...]  # where it looks for workflows and templates. The first that has any counts.
    closes_blocked_issues: bool  # by a closing keyword


class ForgeKind(StrEnum):
    GITHUB = "github"
    GITEA = "gitea"

    @property
    def capabilities(self) -> Capabilities:
        return _CAPABILITIES[self]

    @property
    def label(self) -> str:
        return self.capabilities.name


_CAPABILITIES = {
    ForgeKind.GITHUB: Capabilities("GitHub", (".github",), closes_blocked_issues=True),
    ForgeKind.GITEA: Capabilities("Gitea", (".gitea", ".github"), closes_blocked_issues=False),
}
