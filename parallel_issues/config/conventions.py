"""A repository's conventions for commits, branches and pull requests, as its files and its history show them."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from parallel_issues.config.forges import ForgeKind
from parallel_issues.structs import Struct

_TEMPLATE = r"pull_request_template(?:\.md|\.markdown|\.txt)?"
_NOT_FOR_A_CHANGE = re.compile(
    r"(?:HEAD|main|master|trunk|develop|gh-pages)$|dependabot|renovate|parallel-issues|gh-readonly-queue|release|revert"
)
_MERGED_BRANCH = re.compile(r"Merge (?:pull request #\d+ from [^/\s]+/|branch ')([^\s']+)")
_TOLD_BRANCH = re.compile(r"git (?:checkout -b|switch -c) +([\w-]+)/")
_ASKS_FOR_SIGNOFF = re.compile(r"Developer Certificate of Origin|git commit (?:-s|--signoff)\b|Signed-off-by")
_REFUSES = re.compile(
    r"\b(?:no|not|never|without|\w+n't)\b.{0,60}(?:DCO|Certificate of Origin|sign(?:ed)?[- ]?off)", re.I
)


class Conventions(Struct, frozen=True):
    subjects: tuple[str, ...] = ()  # of recent commits
    template: str = ""  # for pull requests


def find_template(files: Iterable[str], forge: ForgeKind = ForgeKind.GITHUB) -> str | None:
    """GitHub applies none from a folder of templates by itself. There, only a sole or a `default` one is taken."""
    named = [path for path in files if "pull_request_template" in path.lower()]
    for pattern in (_TEMPLATE, r"pull_request_template/default\.md", r"pull_request_template/[^/]+\.md"):
        for folder in (*(f"{own}/" for own in forge.capabilities.folders), "", "docs/"):
            found = sorted(path for path in named if re.fullmatch(re.escape(folder) + pattern, path.lower()))
            if len(found) == 1 or (found and pattern == _TEMPLATE):
                return found[0]
    return None


def wants_signoff(messages: Sequence[str], guide: str) -> bool:
    """By the recent commits of people, or by the guide for contributors."""
    own = [message for message in messages if "[bot]" not in message]
    signed = sum("\nSigned-off-by: " in message for message in own)
    return 2 * signed > len(own) or bool(_ASKS_FOR_SIGNOFF.search(guide) and not _REFUSES.search(guide))


def branch_folder(branches: Iterable[str], merges: Iterable[str], guide: str) -> str | None:
    """Such as `feature`: the guide's, or else the commonest, where most branches are in some folder."""
    if told := [folder for folder in _TOLD_BRANCH.findall(guide) if not re.search("name|user|type", folder, re.I)]:
        return str(told[0])
    names = {*branches, *(found[1] for subject in merges if (found := _MERGED_BRANCH.match(subject)))}
    names = {name for name in names if not _NOT_FOR_A_CHANGE.match(name)}
    folders = Counter(name.partition("/")[0] for name in sorted(names) if "/" in name)
    if not folders or 2 * folders.total() <= len(names):
        return None
    commonest, count = folders.most_common(1)[0]
    # A folder for each person is no convention that we could follow.
    shared = (folder for folder in ("feature", "feat", "features") if folder in folders)
    return next(shared, commonest if count > 1 and commonest in ("fix", "bugfix", "topic", "issue", "task") else None)
