"""What the guard reads, in memory. The guard itself is the real one."""

from parallel_issues.model.diff import ChangedFile, FileVersion, GuardRule, Objection

SECRET, MARKER = "secret", "<<<<<<< ours"
CI_FILE, PROTECTED = ".ci/run", "deploy/keys"
SKIP = ("conftest.py", "collect_ignore = ['test_a.py']")


def holds_secret(git, commit):
    return any(line == SECRET for _, line in git.lines(commit))


def needs_leave(entries):
    return {(path, line) for path, line in entries if path in (CI_FILE, PROTECTED, SKIP[0]) or line == MARKER}


class MemoryDiffs:
    def __init__(self, git):
        self.git = git
        self.folded = set()  # commits that were replaced by one

    def changes(self, base, head):
        def version(commit, path):
            text = self.git.read(commit, path)
            return FileVersion(text, len(text), text) if text else None

        for path in self.git.changed_files(base, head):
            yield ChangedFile(path, version(base, path), version(head, path))

    def leaks(self, head, published):
        return tuple(Objection(GuardRule.SECRET, path) for path, line in sorted(self.git.lines(head)) if line == SECRET)

    def fold(self, head, published):
        git = self.git
        own = git.ancestors[head].difference(*(git.ancestors[commit] for commit in published))
        if not any(holds_secret(git, commit) for commit in own):
            return head
        self.folded |= own
        return git.commit(
            git.tree(head), sorted({parent for each in own for parent in git.parents[each]} - own), "Folded"
        )

    def masked(self, record):
        return record
