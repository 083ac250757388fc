"""What only stacked pull requests ask of GitHub."""

from contextlib import suppress

from github import UnknownObjectException

from parallel_issues.forges import bodies
from parallel_issues.forges.github.client import as_listed
from parallel_issues.forges.github.issues import issue_statuses
from parallel_issues.forges.github.pulls import PullReader
from parallel_issues.forges.retries import retried

_CLOSED_WITH_BASE = ["base_ref_deleted", "closed"]
_OF_STATE_OR_BASE = {*_CLOSED_WITH_BASE, "reopened", "base_ref_changed", "automatic_base_change_succeeded"}


class StackWriter(PullReader):
    @retried
    def set_base(self, number: int, branch: str) -> None:
        with self._api.trying_to(f"change the base of #{number} to {branch}"):
            self._client.rest.get_pull(number).edit(base=branch)

    @retried
    def set_body(self, number: int, *parts: str) -> None:
        with self._api.trying_to(f"edit #{number}"):
            pull = self._client.rest.get_pull(number)
            body = bodies.resealed(pull.body or "", parts)
            if not bodies.same(pull.body, body):
                pull.edit(body=body)

    @retried
    def is_in_native_stack(self, number: int) -> bool:
        with self._api.trying_to(f"read #{number}"), suppress(UnknownObjectException):
            return bool(self._client.rest.get_pull(number).complete().raw_data.get("stack"))
        return False

    @retried
    def close_issue(self, number: int, landed_on: str) -> None:
        status = issue_statuses(self._client, [number]).get(number)
        if landed_on == self._client.repository.default_branch and status and not status.closed:
            with self._api.trying_to(f"close #{number}"):
                self._client.rest.get_issue(number).edit(state="closed", state_reason="completed")

    @retried
    def was_closed_with_base(self, number: int) -> bool:
        with self._api.trying_to(f"read the events of #{number}"):
            events = [each.event for each in as_listed(self._client.rest.get_issue(number).get_events())]
        return [event for event in events if event in _OF_STATE_OR_BASE][-2:] == _CLOSED_WITH_BASE

    @retried
    def reopen(self, number: int) -> None:
        with self._api.trying_to(f"reopen #{number}"):
            self._client.rest.get_pull(number).edit(state="open")
