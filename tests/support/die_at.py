"""The real command, killed by SIGKILL at a chosen call.

die_at.py MODULE:CLASS.METHOD PATTERN before|after NTH ARGUMENT...

Only calls count in whose printed arguments the regular expression PATTERN is found.
"""

import os
import re
import signal
import sys
from importlib import import_module

from parallel_issues.cli.main import main


def arm(target, pattern, moment, nth):
    module, _, name = target.partition(":")
    owner_name, method = name.split(".")
    owner = getattr(import_module(f"parallel_issues.{module}"), owner_name)
    real, calls = getattr(owner, method), []

    def deadly(self, *arguments, **options):
        counts = re.search(pattern, " ".join(map(str, arguments)))
        calls.extend([None] if counts else [])
        due = counts and len(calls) == int(nth)
        if due and moment == "before":
            os.kill(os.getpid(), signal.SIGKILL)
        result = real(self, *arguments, **options)
        if due:
            os.kill(os.getpid(), signal.SIGKILL)
        return result

    setattr(owner, method, deadly)


if __name__ == "__main__":
    arm(*sys.argv[1:5])
    del sys.argv[1:5]
    main()
