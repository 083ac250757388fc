"""The time by which a run waits, and dates its events."""

from parallel_issues.ports import Clock


class RunClock:
    """It starts at the time of day, and then goes by elapsed time alone, so it never jumps."""

    def __init__(self, clock: Clock, not_before: float) -> None:
        self._clock = clock
        self._offset = max(clock.wall(), not_before) - clock.elapsed()

    def now(self) -> float:
        return self._clock.elapsed() + self._offset

    def convert(self, wall_time: float) -> float:
        """A time of day that another process has given, on this clock."""
        return self.now() + wall_time - self._clock.wall()
