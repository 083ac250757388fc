"""What a task's commit and pull request are to say, and what the repository's rules made of that."""

from parallel_issues.model.forge import Check
from parallel_issues.structs import Struct


class RefusedTitle(Struct, frozen=True):
    """Failed checks of a pull request's title, which go on showing until they have run again."""

    head: str
    title: str
    checks: tuple[Check, ...]
    of_commits: bool = False  # they read the messages of its commits


class Wording(Struct, frozen=True):
    title: str = ""  # the agent's: from its result, or else the subject of its own commit
    commit_body: str = ""  # of that commit
    description: str = ""
    edited_title: str = ""  # by a person
    sent_titles: tuple[str, ...] = ()  # those that the pull request may show with no new edit, the newest last

    has_hook: bool = False  # the repository has a commit-msg hook
    judged: str = ""  # the last message to land that the hook was given and did not refuse
    passed: str = ""  # what lands in its place, since a hook may add to a message
    refused_head: str | None = None  # a commit whose message the hook refused
    refusal: str = ""  # what it said then
    refused_title: RefusedTitle | None = None
    asked_again: bool = False  # the agent has had its one start for a new title

    @property
    def shown_title(self) -> str:
        return self.sent_titles[-1] if self.sent_titles else ""
