"""Signing the commits that an agent made in a sandbox, where the key is out of reach."""

import os
import re
from collections.abc import Sequence

from parallel_issues.system.git import Git

_AUTHOR = re.compile(rb"^author (.*?) ?<(.*)> (\d+ [+-]\d+)$", re.MULTILINE)
_ENCODING = re.compile(rb"^encoding (.+)$", re.MULTILINE)


def signed(git: Git, head: str, own: Sequence[str]) -> str:
    """`head`, once the commits that `own` selects for rev-list are made again with a signature.

    Their files, authors and messages stay. One that seems to have a signature is no exception.
    """
    made: dict[str, str] = {}
    for line in git.line("rev-list", "--reverse", "--topo-order", "--parents", *own).splitlines():
        commit, *parents = line.split()
        headers, _, message = git.run("cat-file", "commit", commit).stdout.partition(b"\n\n")
        env = dict(git.fallback_identity)
        if author := _AUTHOR.search(headers):
            name, email, date = map(os.fsdecode, author.groups())
            env |= {"GIT_AUTHOR_NAME": name or email, "GIT_AUTHOR_EMAIL": email, "GIT_AUTHOR_DATE": f"@{date}"}
        encoding = os.fsdecode(found[1]) if (found := _ENCODING.search(headers)) else "UTF-8"
        ancestry = [word for parent in parents for word in ("-p", made.get(parent, parent))]
        command = ["-c", f"i18n.commitEncoding={encoding}", "commit-tree", "-S", *ancestry, f"{commit}^{{tree}}"]
        made[commit] = git.run(*command, stdin=message, env=env).text.strip()
    return made.get(head, head)
