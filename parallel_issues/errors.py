"""The exceptions that the command line tells apart. Anything else is a bug."""


class UserError(Exception):
    """Bad usage, input or set-up. The message says what happened, to what, and what to do next."""


class Outage(Exception):
    """A fault that may pass, such as a 502 or a rate limit. A write that raised it may still have gone through."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after  # seconds from now, where the server says how long to wait


class Refusal(UserError):
    """The forge or the remote said no, and will say so again until a person changes something."""
