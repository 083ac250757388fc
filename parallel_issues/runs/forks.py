"""Contributing from a fork: work is pushed there, and its pull requests are opened upstream."""

from parallel_issues.config.settings import Land, MergeMode, Settings
from parallel_issues.errors import UserError
from parallel_issues.model.run import Target
from parallel_issues.render.stacks import FORKS_CANNOT_STACK
from parallel_issues.runs.services import Services
from parallel_issues.structs import replace
from parallel_issues.text import listing


def with_upstream(services: Services) -> Settings:
    """Where the repository that was found is the fork itself, the work is that of its parent."""
    git, settings = services.git, services.settings
    if settings.push_to is None:
        return settings
    if settings.stack:
        raise UserError(f"{FORKS_CANNOT_STACK} Leave one of them out.")
    if settings.push_to not in git.remotes:
        known = f"It has {listing(git.remotes)}. " if git.remotes else ""
        advice = f"Add your fork: git remote add {settings.push_to} URL"
        raise UserError(f"--push-to is {settings.push_to!r}, and this checkout has no such remote. {known}{advice}")
    if settings.land is not Land.PR:
        raise UserError("--push-to is for pull requests, so it cannot go with --land local. Leave one of them out.")
    if settings.into:
        raise UserError("--into cannot go with --push-to. To open pull requests into another branch, give --base.")
    fork = services.driver.remote_address(git, settings.push_to)
    is_named = settings.repo is not None and (fork is None or fork.repo.lower() != settings.repo.lower())
    is_origin = settings.push_to == "origin" or (fork and fork.repo.lower() == services.address.repo.lower())
    if is_named or not is_origin:
        return settings
    repository = services.tracker.repository()
    if repository.parent is None and fork is None:  # the remote's address does not say what it is
        return settings
    if repository.parent is None:
        raise UserError(f"{settings.push_to} is {repository.name}, which is no fork. Leave out --push-to.")
    return replace(settings, repo=repository.parent)


def within_rights(services: Services, target: Target) -> tuple[Settings, Target, list[str]]:
    """Leave out all that takes write access upstream, if the token has none. Gives warnings too."""
    settings = services.settings
    if settings.push_to is None:
        return settings, target, []
    repository, named = services.tracker.repository(), services.driver.remote_address(services.git, settings.push_to)
    fork = named.repo if named else f"{services.tracker.login()}/{repository.name.partition('/')[2]}"
    if repository.can_push is not False:
        return settings, replace(target, fork=fork), []
    left_out = "merges nothing and posts no report"
    if settings.pr.labels or settings.pr.reviewers or settings.pr.assignees:
        left_out += ", and adds no labels, reviewers or assignees"
    warning = f"You have no write access to {repository.name}, so this run {left_out}. A maintainer merges its work."
    pr = replace(settings.pr, labels=(), reviewers=(), assignees=())
    return replace(settings, merge=MergeMode.NEVER, pr=pr), replace(target, fork=fork, read_only=True), [warning]


def offer(services: Services) -> list[str]:
    """For the plan of a run that has no `--push-to`. It takes no request once issues have been read."""
    if services.settings.push_to or services.settings.land is not Land.PR:
        return []
    repository, origin = services.tracker.repository(), services.driver.remote_address(services.git, "origin")
    if origin and origin.repo.lower() not in (repository.name.lower(), services.address.repo.lower()):
        return [f"origin is {origin.repo}. If that is your fork of {repository.name}, give `--push-to origin`."]
    if repository.parent:
        how = "To work on its issues and open the pull requests there, give `--push-to origin`."
        return [f"{repository.name} is a fork of {repository.parent}. {how}"]
    return []
