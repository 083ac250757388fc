"""What the user should hear of a task although it stops nothing. `render/notices.py` has the words."""

from enum import StrEnum

from parallel_issues.structs import Struct, replace


class NoticeKind(StrEnum):
    # For these two, `detail` is the worker whose clone has the branches, if there is one.
    STASH_SAVED = "stash-saved"
    STRAY_BRANCH_SAVED = "stray-branch-saved"
    STRANGERS_WROTE = "strangers-wrote"
    TARGET_HAS_DROPPED = "target-has-dropped"

    CHECKOUT_CHANGED = "checkout-changed"

    IGNORED_SOURCES = "ignored-sources"
    WITHHELD = "withheld"
    NO_DRAFTS = "no-drafts"
    NOT_ADDED = "not-added"
    FLAKY_CHECK = "flaky-check"
    MERGED_IN_VAIN = "merged-in-vain"
    CLOSED_WITH_BASE = "closed-with-base"
    LANDED_WITH_CHILD = "landed-with-child"
    STARTED_FRESH = "started-fresh"

    LEADS_TO_CHECKOUT = "leads-to-checkout"

    HOST_REFUSED = "host-refused"


SAVED_WORK = (NoticeKind.STASH_SAVED, NoticeKind.STRAY_BRANCH_SAVED)


class Notice(Struct, frozen=True):
    kind: NoticeKind
    names: tuple[str, ...] = ()  # of files, branches, hosts or people
    detail: str = ""

    def on_worker(self, name: str) -> "Notice":
        """The branches that it names are in that worker's clone."""
        if self.kind is NoticeKind.IGNORED_SOURCES:
            return replace(self, detail=f"{self.detail} on the worker {name}")
        return replace(self, detail=name) if self.kind in SAVED_WORK else self
