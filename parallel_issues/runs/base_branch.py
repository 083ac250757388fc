"""Where a run's work starts and where it lands. Finding out changes nothing."""

from parallel_issues.config.settings import Land, Settings
from parallel_issues.errors import Outage, Refusal, UserError
from parallel_issues.lifecycle.branches import run_branch
from parallel_issues.model.run import Target
from parallel_issues.system.git import Git
from parallel_issues.system.remote import Remote
from parallel_issues.text import counted

BRANCH_FOLDER = run_branch("").removesuffix("/")


def find_start(git: Git, remote: Remote | None, settings: Settings, run_id: str) -> tuple[Target, str, list[str]]:
    """The target, the commit that work starts from, and warnings."""
    warnings: list[str] = []
    base, commit = _base(git, remote, settings, warnings)
    on_remote = remote if settings.land is Land.PR and not warnings else None  # a dry run makes do without it
    name = settings.into or (base if settings.land is Land.PR else run_branch(run_id))
    if settings.into:
        _check_name(git, on_remote, name)
    tip = git.tip(name)
    if on_remote:
        tip = commit if name == base else on_remote.fetch(name)
    behind = tip if tip and name == base and tip != commit and git.contains(commit, tip) else None
    if tip and not behind:
        commit = tip
    local = git.tip(base)
    if local and not git.contains(commit, local):
        ahead = counted(int(git.line("rev-list", "--count", f"{commit}..{local}")), "commit")
        warnings.append(f"Your {base} has {ahead} that agents will not see. They start from {commit[:10]}.")
    return Target(base, name, tip is None, remote.name if remote else None, behind), commit, warnings


def remote_branches(remote: Remote | None) -> list[str]:
    return [ref.removeprefix("refs/heads/") for ref in remote.refs("refs/heads/*")] if remote else []


def _base(git: Git, remote: Remote | None, settings: Settings, warnings: list[str]) -> tuple[str, str]:
    name, commit = settings.base, None
    needs_remote = settings.land is Land.PR and not settings.dry_run
    if remote:
        if name and not git.tip(name):
            name = name.removeprefix(f"{remote.name}/")
        try:
            name = name or remote.default_branch() or _last_known_default(git, remote)
            commit = remote.fetch(name) if name else None
        except (Outage, Refusal) as error:
            if needs_remote:
                raise
            name = name or _last_known_default(git, remote)
            commit = git.resolve(f"refs/remotes/{remote.name}/{name}")
            warnings.append(f"Work starts from what was last fetched: {error}")
        if needs_remote and commit is None:
            raise UserError(f"{remote.name} has no branch {name or 'yet'}. Push it, or name another with --base.")
    name = name or git.current_branch() or "HEAD"
    local = git.tip(name) or git.resolve(name)
    # Whoever names a base for a local run means their own branch, if that is ahead of the remote's.
    if commit is None or (settings.land is Land.LOCAL and settings.base and local and git.contains(local, commit)):
        commit = local
    if commit is None and settings.base:
        raise UserError(f"--base is {name!r}, and there is no such branch. `git branch --all` lists them.")
    if commit is None:
        raise UserError(f"{name} has no commit yet, so agents would have nothing to start from. Commit first.")
    return name, commit


def _last_known_default(git: Git, remote: Remote) -> str | None:
    prefix = f"refs/remotes/{remote.name}/"
    head = git.run("symbolic-ref", "--quiet", f"{prefix}HEAD", check=False).text.strip()
    return head.removeprefix(prefix) or git.current_branch()


def _check_name(git: Git, remote: Remote | None, name: str) -> None:
    if name == "HEAD" or git.run("check-ref-format", f"refs/heads/{name}", check=False).status:
        raise UserError(f"--into is {name!r}, which git does not take as a branch's name. Choose another.")
    if name.lower() == BRANCH_FOLDER:
        raise UserError(f"git cannot have a branch {name} beside {run_branch('…')}. Choose another name for --into.")
    for other in (*git.branches(), *remote_branches(remote)):
        if other.startswith(f"{name}/") or name.startswith(f"{other}/"):
            raise UserError(f"git cannot have a branch {name} beside {other}. Choose another name for --into.")
