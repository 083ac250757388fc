"""The Forge port's answers for what Gitea does not have."""

from parallel_issues.model.forge import NotMerged, RerunState


class GiteaLacks:
    def rerun(self, run: int) -> RerunState:
        return RerunState.REFUSED

    def enqueue(self, number: int, head: str) -> NotMerged:
        """Its "merge when checks succeed" is no stand-in, as that also merges commits which are pushed later."""
        return NotMerged("Gitea has no merge queue.")

    def dequeue(self, number: int) -> None:
        """Nothing is ever in a queue."""

    def is_in_native_stack(self, number: int) -> bool:
        return False

    def was_closed_with_base(self, number: int) -> bool:
        """Gitea does not record it, and one that a person closed must stay so."""
        return False
