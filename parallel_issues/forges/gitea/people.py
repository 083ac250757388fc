"""Giving a pull request its labels, reviewers and assignees. What Gitea refuses is left out and named."""

from collections.abc import Iterator
from contextlib import suppress

from parallel_issues.config.settings import PullSettings
from parallel_issues.forges.gitea.api import GiteaRefusal
from parallel_issues.forges.gitea.project import GiteaProject
from parallel_issues.forges.json_path import dig
from parallel_issues.forges.names import number_of


def known_labels(project: GiteaProject) -> dict[str, int]:
    """With the organisation's, where the token may read them."""
    labels = list(project.api.pages("labels"))
    with suppress(GiteaRefusal):
        labels += project.api.pages(f"/orgs/{project.repository.name.partition('/')[0]}/labels")
    return {label["name"]: label["id"] for label in reversed(labels)}


def add_missing(project: GiteaProject, number: int, wanted: PullSettings) -> Iterator[tuple[str, str]]:
    """Gives each name that was refused, with the reason. One request each, as one bad name fails its whole request."""
    api = project.api

    def send(name: str, verb: str, path: str, body: object) -> list[tuple[str, str]]:
        try:
            api.write(f"add {name} to #{number}", verb, path, body)
        except GiteaRefusal as refusal:
            return [(name, refusal.said or str(refusal.status))]
        return []

    known = known_labels(project) if wanted.labels else {}
    for label in wanted.labels:
        if found := number_of(label, known):
            yield from send(label, "POST", f"issues/{number}/labels", {"labels": [found]})
        else:  # Gitea would drop it without a word
            yield label, "the repository has no such label"

    # A request is listed as a review. Asking again would take the weight off a review that has been given.
    reviews = list(api.pages(f"pulls/{number}/reviews")) if wanted.reviewers else []
    for reviewer in wanted.reviewers:
        _, is_team, name = reviewer.rpartition("/")
        path, field = (("team", "name"), "team_reviewers") if is_team else (("user", "login"), "reviewers")
        if all(str(dig(review, *path)).lower() != name.lower() for review in reviews):
            yield from send(reviewer, "POST", f"pulls/{number}/requested_reviewers", {field: [name]})

    for login in (project.login if name == "@me" else name for name in wanted.assignees):
        assigned = [person["login"] for person in api.get(f"issues/{number}").get("assignees") or ()]
        if login.lower() in map(str.lower, assigned):
            continue
        if login.lower() in (person["login"].lower() for person in api.get("assignees")):
            yield from send(login, "PATCH", f"issues/{number}", {"assignees": [*assigned, login]})
        else:
            yield login, "only people with access can be assigned"
