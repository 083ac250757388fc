"""The bare repository behind the fake."""

import os
import subprocess
import tempfile
from pathlib import Path


class Bare:
    def __init__(self, path):
        self.path = Path(path)
        self._merges = {}

    def git(self, *args, stdin="", check=True, strip=True, author="GitHub", index=None):
        env = {"PATH": os.environ["PATH"], "GIT_DIR": str(self.path), "GIT_CONFIG_NOSYSTEM": "1"}
        for role in ("AUTHOR", "COMMITTER"):
            env |= {f"GIT_{role}_NAME": author, f"GIT_{role}_EMAIL": f"{author}@example.invalid"}
        if index:
            env["GIT_INDEX_FILE"] = index
        done = subprocess.run(["git", *args], env=env, input=stdin.encode(), capture_output=True, timeout=60)
        if check and done.returncode:
            raise RuntimeError(f"git {' '.join(args)}: {done.stderr.decode()}")
        text = done.stdout.decode(errors="replace")
        return text.strip("\n") if strip else text

    def branches(self):
        lines = self.git("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads").splitlines()
        return dict(line.split() for line in lines)

    def commits(self, old, new):
        return self.git("rev-list", "--reverse", f"{old}..{new}").split()

    def merged_tree(self, base, head):
        """None for a conflict."""
        if (base, head) not in self._merges:
            tree, *conflicts = self.git("merge-tree", "--write-tree", base, head, check=False).splitlines() or [None]
            self._merges[base, head] = None if conflicts else tree
        return self._merges[base, head]

    def commit(self, tree, parents, message, author="GitHub"):
        ancestry = [word for parent in parents for word in ("-p", parent)]
        return self.git("commit-tree", *ancestry, tree, stdin=message, author=author)

    def commit_files(self, parent, files, message, author):
        """`files` maps a path to its text, or to None to delete it."""
        with tempfile.TemporaryDirectory() as folder:
            index = f"{folder}/index"
            self.git("read-tree", parent or "--empty", index=index)
            entries = [
                f"0 {'0' * 40}\t{path}\0"
                if text is None
                else f"100644 {self.git('hash-object', '-w', '--stdin', stdin=text)}\t{path}\0"
                for path, text in files.items()
            ]
            self.git("update-index", "-z", "--index-info", stdin="".join(entries), index=index)
            return self.commit(self.git("write-tree", index=index), [parent] if parent else [], message, author)

    def rebase(self, base, head):
        """The new tip, or None for a conflict."""
        tip = base
        for commit in self.git("rev-list", "--reverse", "--no-merges", f"{base}..{head}").split():
            # Hanging our tree under the commit's parent makes that parent the merge base, as in a cherry-pick.
            tree = self.merged_tree(self.commit(f"{tip}^{{tree}}", [f"{commit}^"], "pick"), commit)
            if tree is None:
                return None
            tip = self.commit(tree, [tip], self.git("log", "-1", "--format=%B", commit))
        return tip

    def changes(self, base, head):
        """(status letter, path, previous path or None) for each file."""
        words = iter(self.git("diff", "--name-status", "-z", "-M", f"{base}...{head}").split("\0")[:-1])
        found = []
        for status in words:
            previous = next(words) if status[0] == "R" else None
            found.append((status[0], next(words), previous))
        return found
