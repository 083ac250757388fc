"""Finding and reading pull requests."""

import re
from collections.abc import Iterable
from itertools import islice, takewhile

from parallel_issues.forges import bodies
from parallel_issues.forges.gitea.checks import GiteaChecks
from parallel_issues.forges.gitea.discussion import PullPosts
from parallel_issues.forges.gitea.project import GiteaProject
from parallel_issues.forges.gitea.rules import read_protection, read_rules
from parallel_issues.forges.json_path import Json, dig
from parallel_issues.model.forge import Pull, PullState, Rules
from parallel_issues.structs import replace
from parallel_issues.text import ZERO_WIDTH_SPACE

DRAFT_MARK = re.compile(r"\A(?:WIP:|\[WIP\])\s*", re.IGNORECASE)
_PULLS_SEARCHED = 200  # the newest; of older ones, only those that are open


class GiteaPulls(GiteaChecks):
    def __init__(self, project: GiteaProject, fork: str | None = None) -> None:
        """`fork` is the OWNER/NAME that has the tasks' branches."""
        super().__init__(project)
        self._fork = fork
        self._branches: dict[int, str | None] = {}  # by pull request. None if it is from another repository.
        self._kept_up_to_date: set[str] = set()  # branches that have shown that rule by refusing a merge

    def rules(self, branch: str) -> Rules:
        return read_rules(self._project, branch)

    def find_pull(self, branch: str) -> int | None:
        return max(self._pulls_from(branch), default=None)

    def pulls(self, numbers: Iterable[int]) -> dict[int, Pull]:
        found = self._api.each(lambda number: self._api.get(f"pulls/{number}"), numbers)
        still_open = [number for number, fields in found.items() if pull_state(fields) is PullState.OPEN]
        targets = (found[number]["base"]["ref"] for number in still_open)
        protections = self._api.each(lambda branch: read_protection(self._project, branch), targets)

        def in_full(number: int) -> Pull:
            fields, pull = found[number], _pull(found[number])
            protection, posts = protections[pull.target], PullPosts(self._project, number)
            checks = self.checks(pull.head)
            # It is the same while Gitea is still looking. The engine sees for itself whether there is a conflict.
            is_unmergeable = not (fields["mergeable"] or pull.draft)
            must_be_up_to_date = protection.up_to_date or pull.target in self._kept_up_to_date
            return replace(
                pull,
                checked=pull.head,
                checks=checks,
                required_checks=protection.required_checks(check.name for check in checks),
                conflicting=is_unmergeable,
                undetermined=is_unmergeable,
                behind=must_be_up_to_date and fields.get("merge_base") != fields["base"]["sha"],
                needs_review=protection.lacks_approvals(posts.reviews),
                discussion=posts.discussion(),
            )

        return {number: _pull(fields) for number, fields in found.items()} | self._api.each(in_full, still_open)

    def forget_discussion(self, number: int) -> None:
        """Every poll reads all of it."""

    def _pulls_from(self, branch: str) -> list[int]:
        """Gitea cannot list them by branch. As that never changes, only those that are new since last time are read."""
        home, newest = (self._fork or self._project.repository.name).lower(), max(self._branches, default=0)
        listed = takewhile(lambda pull: pull["number"] > newest, self._api.pages("pulls", state="all"))
        new = list(islice(listed, _PULLS_SEARCHED))
        if len(new) == _PULLS_SEARCHED:
            new += self._api.pages("pulls", state="open")
        for pull in new:  # `ref` loses the branch's name once that is deleted
            is_ours = str(dig(pull, "head", "repo", "full_name")).lower() == home
            self._branches[pull["number"]] = pull["head"]["label"] if is_ours else None
        return [number for number, name in self._branches.items() if name == branch]


def marked_title(title: str, draft_mark: str) -> str:
    """A title that itself starts like a draft's does not make one."""
    return bodies.fit_title(draft_mark + (ZERO_WIDTH_SPACE if DRAFT_MARK.match(title) else "") + title)


def pull_state(fields: Json) -> PullState:
    return PullState.MERGED if fields.get("merged") else PullState(fields["state"])


def _pull(fields: Json) -> Pull:
    return Pull(
        number=fields["number"],
        url=fields["html_url"],
        state=pull_state(fields),
        head=fields["head"]["sha"],
        target=fields["base"]["ref"],
        draft=bool(fields.get("draft")),
        merge_commit=fields.get("merge_commit_sha") if fields.get("merged") else None,
        title=DRAFT_MARK.sub("", fields["title"]).removeprefix(ZERO_WIDTH_SPACE),
        labels=tuple(label["name"] for label in fields.get("labels") or ()),
    )
