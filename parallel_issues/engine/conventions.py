"""What a repository shows of how its commits and pull requests are written and tested."""

from parallel_issues.config.conventions import Conventions, find_template
from parallel_issues.config.encoding import plain_lines
from parallel_issues.config.settings import Land, Settings
from parallel_issues.ports import VersionControl

MOST_SUBJECTS = 12


def workflow_files(git: VersionControl, commit: str, settings: Settings) -> tuple[str, ...]:
    found = (git.files(commit, f"{folder}/workflows") for folder in settings.forge.capabilities.folders)
    return next(filter(None, found), ())


def read_conventions(git: VersionControl, commit: str, settings: Settings) -> Conventions:
    wanted = settings.land is Land.PR and settings.pr.template
    path = find_template(git.files(commit), settings.forge) if wanted is True else wanted
    subjects = tuple(message.partition("\n")[0] for message in git.messages(None, commit, MOST_SUBJECTS))
    return Conventions(subjects, plain_lines(git.read(commit, path) or "").strip() if path else "")
