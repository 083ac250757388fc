"""Every setting, after flags have been laid over the configuration file. A run remembers its own."""

from collections.abc import Mapping
from enum import StrEnum

from parallel_issues.config.forges import ForgeKind
from parallel_issues.structs import Struct, field


class Land(StrEnum):
    PR = "pr"
    LOCAL = "local"


class MergeMode(StrEnum):
    ASK = "ask"
    AUTO = "auto"
    NEVER = "never"


class MergeMethod(StrEnum):
    SQUASH = "squash"
    MERGE = "merge"
    REBASE = "rebase"


class Unknown(StrEnum):
    """What to do with a task that names no file."""

    PREDICT = "predict"
    SCOUT = "scout"
    ALONE = "alone"
    SKIP = "skip"


class Gate(Struct, frozen=True):
    """One of the user's check commands. A plain `check = "..."` is a single gate named `check`."""

    name: str
    command: str


class AgentSettings(Struct, frozen=True):
    """`[agents.NAME]`. For a built-in agent, `command` replaces only the program."""

    command: tuple[str, ...] = ()
    model: str | None = None
    args: tuple[str, ...] = ()


class PullSettings(Struct, frozen=True):
    """`[pr]`. Its `draft` is the same as the top-level key."""

    labels: tuple[str, ...] = ()
    reviewers: tuple[str, ...] = ()  # logins, and teams as ORG/NAME
    assignees: tuple[str, ...] = ()
    template: str | bool = True  # a path, or whether to look for one


PLAN_DIR = "docs/plans"
WORKERS_AGENT = "default"  # on a cluster: whichever agent each worker's own configuration names
COMMAND_AGENT = "custom"  # the name under which --agent-command is entered in `agents`


class Settings(Struct, frozen=True):
    panes: int = 4
    max_panes: int | None = None
    rolling: bool = False
    watch: bool = False
    stack: bool = False
    take: int | None = None
    yes: bool = False
    json: bool = False
    dry_run: bool = False
    plan_dir: str = PLAN_DIR  # from the checkout, unless it is absolute

    forge: ForgeKind = ForgeKind.GITHUB
    repo: str | None = None
    base: str | None = None
    into: str | None = None
    push_to: str | None = None  # the remote of a fork, which gets the tasks' branches
    land: Land | None = None  # None until the source has decided
    merge: MergeMode | None = None  # None until approval has decided
    merge_method: MergeMethod | None = None
    merge_without_ci: bool = False
    retest: bool = False
    branch_name: str | None = None
    signoff: bool = False
    draft: bool = False
    pr: PullSettings = PullSettings()
    hold_labels: tuple[str, ...] = ("do-not-merge", "dont-merge", "no-merge", "dnm")
    trusted_bots: tuple[str, ...] = ()  # in lower case, and without `[bot]`
    ignore_checks: tuple[str, ...] = ()  # globs

    agent: str = "claude"
    agents: Mapping[str, AgentSettings] = field(default_factory=dict)
    model: str | None = None  # `--model`, for the builder. The key of that name is entered in `agents`.
    models: Mapping[str, str] = field(default_factory=dict)  # for the builder, by a task's complexity
    reviewer: str | None = None
    skill: str | None = None
    auto_approve: bool = True
    full_power: bool = False

    sandbox: bool = False
    sandbox_read: tuple[str, ...] = ()
    sandbox_write: tuple[str, ...] = ()
    sandbox_hosts: tuple[str, ...] = ()

    route: bool = True
    list_warn: int = 10
    list_max: int = 20

    temporal: str | None = None
    temporal_insecure: bool = False

    check: tuple[Gate, ...] = ()
    check_base: bool = True
    setup: str | None = None
    copy: tuple[str, ...] = ()
    notify: str | None = None

    protect: tuple[str, ...] = ()
    unprotect: tuple[str, ...] = ()

    unknown: Unknown = Unknown.PREDICT
    owned: tuple[str, ...] = ()
    vocabulary: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    # Durations are in seconds.
    timeout: float = 3600
    stall: float = 600
    ci_timeout: float = 3600
    ci_settle: float = 10  # how long a green set of checks must stay as it is
    ci_grace: float = 30  # how long a first check may take to appear where no CI is known
    lease: float = 30  # how long a worker may stay away before its tasks start afresh elsewhere
    repairs: int = 2
    budget: float | None = None
