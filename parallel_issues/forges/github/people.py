"""Giving a pull request its labels, reviewers and assignees. What GitHub refuses is left out and named."""

from collections.abc import Iterable, Iterator

from parallel_issues.config.settings import PullSettings
from parallel_issues.forges.github.client import RepositoryClient, if_readable
from parallel_issues.forges.json_path import Json, dig


def add_missing(client: RepositoryClient, pull: Json, wanted: PullSettings) -> Iterator[tuple[str, str]]:
    """Gives each name that was refused, with the reason. One request each, as one bad name fails its whole request."""
    number, send = pull["number"], client.api.write
    issue_url, pull_url = f"{client.rest.url}/issues/{number}", f"{client.rest.url}/pulls/{number}"
    if labels := [label for label in wanted.labels if label.lower() not in _names(pull.get("labels"), "name")]:
        response = send("POST", f"{issue_url}/labels", {"labels": labels})
        yield from ((label, response.message) for label in labels if not response.ok)

    asked = _names(pull.get("requested_reviewers"), "login")
    if wanted.reviewers:  # whoever has reviewed is no longer among those asked
        reviews = if_readable(client.rest.get_pull(number).get_reviews()) or ()
        asked |= _names([review.raw_data.get("user") for review in reviews], "login")
    for reviewer in wanted.reviewers:
        _, is_team, name = reviewer.rpartition("/")
        if name.lower() not in (_names(pull.get("requested_teams"), "slug") if is_team else asked):
            response = send(
                "POST", f"{pull_url}/requested_reviewers", {"team_reviewers" if is_team else "reviewers": [name]}
            )
            if not response.ok:
                yield reviewer, response.message

    logins = [client.login or name if name == "@me" else name for name in wanted.assignees]
    if logins := [login for login in logins if login.lower() not in _names(pull.get("assignees"), "login")]:
        response = send("POST", f"{issue_url}/assignees", {"assignees": logins})
        assigned = _names(dig(response.body, "assignees"), "login")  # it drops the others without a word
        why = "only people with access can be assigned" if response.ok else response.message
        yield from ((login, why) for login in logins if login.lower() not in assigned)


def _names(items: Iterable[Json] | None, key: str) -> set[str]:
    return {str(dig(item, key)).lower() for item in items or ()}
