"""The exit statuses other than 0, and the exceptions that the command line tells apart. Any other is a bug."""

ATTENTION, USAGE, BUG, INTERRUPTED = 1, 2, 3, 130


class UserError(Exception):
    """Bad usage, input or set-up. The message says what happened, to what, and what to do next."""


class Outage(Exception):
    """A fault that may pass, such as a 502 or a rate limit. A write that raised it may still have gone through."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after  # seconds from now, where the server says how long to wait


class LoginNeeded(Outage):
    """The forge does not accept the token, and the run waits for a person to renew it."""

    def __init__(self, message: str) -> None:
        super().__init__(message, retry_after=3)


class Refusal(UserError):
    """The forge or the remote said no, and will say so again until a person changes something."""


class DamagedRun(UserError):
    """Part of one run's record is missing or cannot be read. Other runs are unharmed."""

    def __init__(self, run_id: str, cause: str) -> None:
        self.cause = cause
        self.advice = f"Its work is on branches, which stay when you remove it with `parallel-issues clean {run_id}`."
        super().__init__(f"Run {run_id} is damaged: {cause}. {self.advice}")


class DamagedStore(OSError):
    """The file that holds every run cannot be read. The message says how to set it aside."""


class SandboxError(OSError):
    """A sandbox cannot start. The message says why, and what to do."""


class Unresponsive(Exception):
    """A run's orchestrator is alive, but does not act on a request. The message says what is needed."""
