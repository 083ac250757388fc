"""The forge's token, which a person may renew while a run goes on."""

from collections.abc import Callable
from contextlib import suppress

from parallel_issues.errors import LoginNeeded, Refusal, UserError


class Login:
    def __init__(self, find_token: Callable[[], str]) -> None:
        self._find_token = find_token
        self.token = find_token()
        self.all_tokens = [self.token]  # an earlier one is still a secret
        self.may_be_awaited: Callable[[], bool] = lambda: False

    def has_newer_than(self, refused: str) -> bool:
        """Looks for the token again where it first came from."""
        if self.token == refused:
            with suppress(UserError):  # the person is just between logging out and logging in
                self.token = self._find_token()
            if self.token not in self.all_tokens:
                self.all_tokens.append(self.token)
        return self.token != refused

    def fault(self, message: str) -> LoginNeeded | Refusal:
        return LoginNeeded(message) if self.may_be_awaited() else Refusal(message)
