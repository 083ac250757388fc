"""A diff as the guard reads it, and what the guard has against one."""

from enum import StrEnum

from parallel_issues.structs import Struct

LARGEST_FILE = 50 << 20


class FileVersion(Struct, frozen=True):
    id: str  # the same for the same content
    size: int
    text: str = ""  # a link's target. Empty for a binary file, and of a large one only its conflict markers.
    is_link: bool = False
    is_whole: bool = True  # whether `text` is all of it


class ChangedFile(Struct, frozen=True):
    """A rename is a deletion and an addition."""

    path: str
    old: FileVersion | None
    new: FileVersion | None

    @property
    def old_text(self) -> str:
        return self.old.text if self.old else ""

    @property
    def new_text(self) -> str:
        return self.new.text if self.new else ""


class GuardRule(StrEnum):
    # Nothing overrules this.
    SECRET = "secret"
    # These go back to the agent.
    CONFLICT_MARKERS = "conflict-markers"
    OUTSIDE_LINK = "outside-link"
    LARGE_FILE = "large-file"
    BUILD_FOLDER = "build-folder"
    # These need a person's leave.
    SETTINGS = "settings"
    CHECK_SCRIPT = "check-script"
    CI_FILE = "ci-file"
    PROTECTED = "protected"
    TEST_FILE_DELETED = "test-file-deleted"
    FEWER_TESTS = "fewer-tests"
    SKIP = "skip"


FOR_THE_AGENT = frozenset(
    {GuardRule.SECRET, GuardRule.CONFLICT_MARKERS, GuardRule.OUTSIDE_LINK, GuardRule.LARGE_FILE, GuardRule.BUILD_FOLDER}
)


class Objection(Struct, frozen=True):
    rule: GuardRule
    path: str
    lines: tuple[str, ...] = ()  # the first few, each after `+` or `-`
    more_lines: int = 0
    keys: tuple[str, ...] = ()  # what leave for it is recorded as
    source: str = ""  # of a secret: the copied file that it is from. Empty for the forge's token.
