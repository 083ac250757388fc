"""Which files configure continuous integration."""

import re

import yaml

_WORKFLOWS = ".github/workflows/"
_FOLDERS = (_WORKFLOWS, ".github/actions/", ".circleci/", ".buildkite/", ".woodpecker/", ".semaphore/", ".ci/")
# The files by which an outside service knows to build a repository.
SERVICE_FILES = (
    ".circleci/config.yml", ".travis.yml", "Jenkinsfile", "azure-pipelines.yml", ".drone.yml", ".cirrus.yml",
    "appveyor.yml", ".appveyor.yml", ".woodpecker.yml", ".buildkite/pipeline.yml", ".semaphore/semaphore.yml",
)  # fmt: skip


def is_ci_file(path: str) -> bool:
    return path.startswith(_FOLDERS) or path in SERVICE_FILES or path == ".gitlab-ci.yml"


def is_workflow(path: str) -> bool:
    return path.startswith(_WORKFLOWS) and path.endswith((".yml", ".yaml"))


def may_run_on_pulls(workflow: str) -> bool:
    """False only where the workflow plainly has other triggers alone, such as a schedule or a tag."""
    try:
        document = yaml.safe_load(workflow)
    except (yaml.YAMLError, ValueError, RecursionError, LookupError, AttributeError):  # the last two from `!!tags`
        return True
    # YAML 1.1 reads a bare `on` as true.
    triggers = document.get("on", document.get(True)) if isinstance(document, dict) else None
    if not isinstance(triggers, dict):
        return triggers is None or re.search(r"\b(push|pull_request(_target)?)\b", str(triggers)) is not None
    push = triggers.get("push")
    tags_only = isinstance(push, dict) and "tags" in push and not {"branches", "branches-ignore"} & push.keys()
    return bool({"pull_request", "pull_request_target"} & triggers.keys()) or ("push" in triggers and not tags_only)
