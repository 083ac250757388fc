"""What a task's commit and pull request are to say, and what the repository's rules made of that."""

from parallel_issues.structs import Struct


class Wording(Struct, frozen=True):
    title: str = ""  # the agent's: from its result, or else the subject of its own commit
    commit_body: str = ""  # of that commit
    description: str = ""
    edited_title: str = ""  # by a person
    sent_titles: tuple[str, ...] = ()  # those that the pull request may show by our doing, the newest last

    has_hook: bool = False  # the repository has a commit-msg hook
    judged: str = ""  # the last message that the hook was given and did not refuse
    passed: str = ""  # what lands in its place, since a hook may add to a message
    asked_again: bool = False  # the agent has had its one start for a new title
    has_refused_commit: bool = False  # on its branch, and not pushed
    rewording: bool = False  # CI refuses the messages of pushed commits, so the next build replaces them
