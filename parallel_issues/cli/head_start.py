"""Getting a run's machinery ready while its plan is still being made."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from threading import Thread

from parallel_issues.cli.wiring import Wiring
from parallel_issues.system.store import Store

# A package comes before its modules, as elsewhere. Two threads that took them in different orders could deadlock.
_NEEDED = ("parallel_issues.runners.local", "platformdirs", "parallel_issues.cli.session", "jinja2", "jinja2.sandbox")


def load_ahead() -> None:
    """Import in the time that this thread spends waiting for git, GitHub and the user."""

    def load() -> None:
        with suppress(Exception):  # whoever needs the module meets the same error, and reports it
            for name in _NEEDED:
                import_module(name)

    Thread(target=load, daemon=True).start()


@contextmanager
def warmed_up(wiring: Wiring, store: Store) -> Iterator[None]:
    """Start the run's tmux server and its supervisors' process. If no run comes of it, nothing of them is left."""
    try:
        wiring.local_runner.warm_up()
        yield
    finally:
        if wiring.run_id not in store.ids():
            wiring.local_runner.close()
            shutil.rmtree(store.folder(wiring.run_id), ignore_errors=True)
