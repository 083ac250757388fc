"""Which files configure continuous integration, and whether a workflow runs for a pull request."""

import re

import yaml

from parallel_issues.structs import Struct

_CI_FILE = re.compile(
    r"\.(?:github|gitea|forgejo)/(?:workflows|actions)/"
    r"|\.(?:ci|circleci|buildkite|woodpecker|semaphore|teamcity|azure-pipelines|gitlab/ci|gitlab-ci)/"
    r"|\.?(?:gitlab-ci|travis|drone|cirrus|appveyor|woodpecker|(?:azure|bitbucket)-pipelines|cloudbuild|buildspec)"
    r"\.ya?ml$|(?:.*/)?Jenkinsfile$"
)
# The files by which an outside service knows to build a repository.
SERVICE_FILES = (
    ".circleci/config.yml", ".travis.yml", "Jenkinsfile", "azure-pipelines.yml", ".drone.yml", ".cirrus.yml",
    "appveyor.yml", ".appveyor.yml", ".woodpecker.yml", ".buildkite/pipeline.yml", ".semaphore/semaphore.yml",
)  # fmt: skip
_NEW_COMMITS = re.compile(r"opened|synchronize|ready_for_review")  # of the types of pull request events
_FILTER_PART = re.compile(r"\*\*/|\*\*|\\.|\[[\w-]+\]|.")
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "?", "+": "+"}


class PullTrigger(Struct, frozen=True):
    """A pull request, as far as a workflow's filters look at it."""

    branch: str
    target: str
    files: tuple[str, ...]


def is_ci_file(path: str) -> bool:
    return bool(_CI_FILE.match(path))


def is_workflow(path: str) -> bool:
    return re.fullmatch(r"\.\w+/workflows/.*\.ya?ml", path, re.DOTALL) is not None


def may_run_on_pulls(workflow: str, change: PullTrigger) -> bool:
    """False only where its triggers plainly rule that out, as a schedule does, or pushes to other branches."""
    try:
        document = yaml.safe_load(workflow)
    except (yaml.YAMLError, ValueError, RecursionError, LookupError, AttributeError):  # the last two from `!!tags`
        return True
    # YAML 1.1 reads a bare `on` as true.
    triggers = document.get("on", document.get(True)) if isinstance(document, dict) else None
    if not isinstance(triggers, dict):
        return triggers is None or re.search(r"\b(push|pull_request(_target)?)\b", str(triggers)) is not None
    branches = {"push": change.branch, "pull_request": change.target, "pull_request_target": change.target}
    return any(_fires(triggers[event], branch, change.files) for event, branch in branches.items() if event in triggers)


def _fires(filters: object, branch: str, files: tuple[str, ...]) -> bool:
    if not isinstance(filters, dict):
        return True
    named = {str(key).removesuffix("-ignore") for key in filters}
    waits_for_a_person = filters.get("types") and not _NEW_COMMITS.search(str(filters["types"]))
    if waits_for_a_person or ("tags" in named and "branches" not in named):
        return False
    try:
        return _admits(filters, "branches", branch) and any(_admits(filters, "paths", path) for path in files)
    except (re.error, TypeError):  # a filter that cannot be read rules nothing out
        return True


def _admits(filters: dict[object, object], key: str, name: str) -> bool:
    wanted, unwanted = filters.get(key), filters.get(f"{key}-ignore")
    return (not wanted or _matches(wanted, name)) and not (unwanted and _matches(unwanted, name))


def _matches(patterns: object, name: str) -> bool:
    """In Actions' own syntax, where `?` and `+` repeat the character before, and the last match decides."""
    is_match = False
    for pattern in patterns if isinstance(patterns, list) else [patterns]:
        if not isinstance(pattern, str):
            raise TypeError(pattern)
        expression = "".join(map(_as_expression, _FILTER_PART.findall(pattern.removeprefix("!"))))
        if re.fullmatch(expression, name, re.DOTALL):
            is_match = not pattern.startswith("!")
    return is_match


def _as_expression(part: str) -> str:
    if len(part) > 1 and part.startswith("["):
        return part
    return _WILDCARDS.get(part) or re.escape(part[-1])
