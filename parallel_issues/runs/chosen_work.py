"""What the command line asks to work on."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from parallel_issues.config.encoding import read_input
from parallel_issues.config.settings import Settings, Unknown
from parallel_issues.errors import UserError
from parallel_issues.model.task import Origin
from parallel_issues.sources.issues.query import IssueNumbers, IssueQuery, parse_issue_numbers
from parallel_issues.sources.lists.batch import refuse_json
from parallel_issues.sources.saved_plan.load import names_bare_issues, saved_origin
from parallel_issues.sources.task_files.folder import TaskFolder
from parallel_issues.structs import Struct


class ChosenWork(Struct, frozen=True, dict=True):
    words: tuple[str, ...] = ()
    parent: str | None = None
    labels: tuple[str, ...] = ()
    milestone: str | None = None
    all_ready: bool = False
    issues: str | None = None
    tasks: str | None = None
    punch_list: str | None = None
    describe: str | None = None
    plan: str | None = None
    file_issues: bool = False
    sets_panes: bool = False  # --panes or --max was given, and replaces the number in a saved plan
    on_github: bool = False  # so that the bare numbers of a hand-written plan are issues

    def __post_init__(self) -> None:
        sources = {
            "--issues": self.issues, "--tasks": self.tasks, "--list": self.punch_list, "--describe": self.describe,
            "--plan": self.plan,
        }  # fmt: skip
        filters = {
            "issue numbers": self.words, "--parent": self.parent, "--label": self.labels,
            "--milestone": self.milestone, "--all-ready": self.all_ready,
        }  # fmt: skip
        named = [flag for flag, value in sources.items() if value is not None]
        used = [flag for flag, value in filters.items() if value]
        if len(named) > 1:
            raise UserError(f"{named[0]} and {named[1]} are both sources of work. Give one of them.")
        # As from an unset shell variable. Taken as not given, it would widen the choice.
        for flag, value in (sources | {"--parent": self.parent, "--milestone": self.milestone}).items():
            if value is not None and not value.strip():
                raise UserError(f"{flag} is empty. Give it a value{'' if flag in sources else ', or leave it out'}.")
        if self.words and not "".join(self.words).strip():
            raise UserError("An empty argument stands where the work is named. Fill it in, or leave it out.")
        if not named and not used:
            raise UserError("Say what to work on, as in `parallel-issues 732-743`. `--help` shows the other ways.")
        fitting = list(filters) if self.issues or not named else []
        if self.tasks:
            fitting = ["issue numbers", "--all-ready"]
        if stray := [flag for flag in used if flag not in fitting]:
            quote = " Put quotes round a description." if self.describe and self.words else ""
            raise UserError(f"{named[0]} does not go with {stray[0]}. Leave one out.{quote}")
        if self.file_issues and not self.describe:
            raise UserError("--file-issues files the units of --describe. Give a description, or leave it out.")

    @property
    def source(self) -> str | None:
        """The file or folder that the tasks come from."""
        return self.tasks or self.punch_list or self.issues or self.plan

    @property
    def exports(self) -> tuple[str, ...]:
        """The export, if it can be read again later, which a pipe cannot."""
        file = Path(self.issues).expanduser().resolve() if self.issues and self.issues != "-" else None
        return (str(file),) if file and file.is_file() else ()

    def is_planned_by_agent(self, settings: Settings) -> bool:
        return bool(self.describe) or settings.unknown is Unknown.SCOUT

    def check_source(self) -> None:
        """Report a wrong path, or the wrong kind of file, before anything slow is tried."""
        if self.tasks:
            TaskFolder(Path(self.tasks))
        elif self.punch_list not in (None, "-"):
            refuse_json(self.text)
        elif self.source not in (None, "-"):
            self.text  # noqa: B018

    @cached_property
    def origin(self) -> Origin:
        origin, repo = self.saved
        if origin:
            return origin
        if self.plan and (self.on_github or repo) and names_bare_issues(self.text):
            return Origin.GITHUB
        if self.plan or self.issues:
            return Origin.EXPORT
        if self.tasks:
            return Origin.TASK_FILES
        if self.punch_list:
            return Origin.LIST
        return Origin.DESCRIPTION if self.describe else Origin.GITHUB

    @cached_property
    def text(self) -> str:
        """Of the one input file. Read once, as it may be stdin."""
        what = "the list" if self.punch_list else "the plan"
        return read_input(str(self.source), "the export" if self.issues else what)

    @cached_property
    def saved(self) -> tuple[Origin | None, str | None]:
        """Where a saved plan says that its tasks came from, and its repository."""
        return saved_origin(self.text) if self.plan else (None, None)

    @cached_property
    def selection(self) -> IssueNumbers:
        return IssueNumbers() if self.tasks or not self.words else parse_issue_numbers(self.words)

    @cached_property
    def query(self) -> IssueQuery:
        parent, *others = self._parent.numbers or [None]
        if others:
            raise UserError(f"--parent is {self.parent!r}. Give one issue.")
        return IssueQuery(self.selection.numbers, parent, self.labels, self.milestone, self.all_ready)

    @property
    def repo(self) -> str | None:
        """The repository that a URL or a saved plan names."""
        return self.selection.repo or self._parent.repo or self.saved[1]

    @property
    def host(self) -> str | None:
        """The one that a URL names."""
        return self.selection.host or self._parent.host

    @cached_property
    def _parent(self) -> IssueNumbers:
        return parse_issue_numbers([self.parent]) if self.parent else IssueNumbers()


def split_options(given: Mapping[str, Any], *, sets_panes: bool = False) -> tuple[ChosenWork, dict[str, Any]]:
    """The work that a command's options choose, and the other options."""
    others = dict(given)
    work = {name: others.pop(name) for name in ChosenWork.__struct_fields__ if name in others}
    return ChosenWork(**work, sets_panes=sets_panes), others
