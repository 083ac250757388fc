"""An event loop on a thread of its own, for callers that do not use asyncio."""

import asyncio
import threading
from collections.abc import Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

_GIT_AT_ONCE = 8
_T = TypeVar("_T")


class BackgroundLoop:
    """The thread starts on first use, and again on any use after `close`."""

    def __init__(self) -> None:
        self._thread: threading.Thread | None = None

    def spawn(self, work: Coroutine[Any, Any, _T]) -> Future[_T]:
        if self._thread is None:
            self._loop = asyncio.new_event_loop()
            self._loop.set_default_executor(ThreadPoolExecutor(_GIT_AT_ONCE))
            self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
            self._thread.start()
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    def call(self, work: Coroutine[Any, Any, _T]) -> _T:
        return self.spawn(work).result()

    def close(self) -> None:
        """Drops what is waiting, and lets the git commands that are under way finish."""

        async def cancel_all() -> None:
            while others := asyncio.all_tasks() - {asyncio.current_task()}:
                for task in others:
                    task.cancel()
                await asyncio.wait(others, timeout=0.1)
            await self._loop.shutdown_default_executor()

        if self._thread:
            self.call(cancel_all())
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._thread = None
