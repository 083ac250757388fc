"""Where our helper processes begin. Run as a script, by an interpreter that ignores its environment and folder."""

import os
import sys


def command(name: str, *args: str) -> list[str]:
    """`-I` keeps the user's project and PYTHONPATH out, and `-S` saves time, so the packages are named here."""
    from importlib.util import find_spec
    from pathlib import Path

    specs = (find_spec(package) for package in ("psutil", "msgspec", "parallel_issues"))
    folders = dict.fromkeys(str(Path(spec.origin).parents[1]) for spec in specs if spec and spec.origin)
    return [sys.executable, "-I", "-S", "-X", "utf8", __file__, os.pathsep.join(folders), name, *args]


def _main(folders: str, name: str, *args: str) -> None:
    import gc

    sys.path += folders.split(os.pathsep)
    if name == "ask":
        from parallel_issues.supervisor.approval import ask

        sys.exit(0 if ask(*args) else 1)
    gc.disable()  # importing makes no garbage, only work for the collector
    from parallel_issues.supervisor.nursery import serve

    serve(*args)


if __name__ == "__main__":
    _main(*sys.argv[1:])
