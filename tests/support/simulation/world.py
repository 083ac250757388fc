"""What all in-memory ports share: the clock, chance, faults, and the story that a failure prints."""

import random
from contextlib import contextmanager

from parallel_issues.errors import Outage, Refusal

EPOCH = 1_800_000_000


class Crash(BaseException):
    """The orchestrator dies here."""


class World:
    def __init__(self, seed, crash_at=None):
        """`crash_at` is an effect's number and "before" or "after". Without it, crashes come by chance."""
        self.seed, self.crash_at = seed, crash_at
        self.random = random.Random(seed)
        self.is_calm = False  # from then on agents, CI, people and the network all behave
        self.seconds, self.skew, self.effects = 0.0, 0.0, 0
        self.outage_ends = 0.0
        self.as_time_passes = []
        self.lines = []
        self.crash_points, self._last_point = [], None  # the values of `crash_at` that give different histories
        # Each history has its own weather, so that some are quiet and some are very bad.
        self.odds = {kind: self.random.choice([0, 0.3, 1, 1, 3]) for kind in ("agent", "people", "network", "crash")}
        self.odds["reviewers"] = self.odds["people"]

    def happens(self, kind, chance):
        return not self.is_calm and self.random.random() < chance * self.odds[kind]

    def say(self, line):
        self.lines.append((self.seconds, line))

    def story(self):
        lines = (f"{seconds:7.1f}  {line}" for seconds, line in self.lines)
        return "\n".join([f"Seed {self.seed}, crash at {self.crash_at or 'random effects'}:", *lines])

    def wall(self):
        return EPOCH + self.seconds + self.skew

    def elapsed(self):
        return self.seconds

    def sleep(self, seconds):
        self.seconds += seconds * self.random.uniform(1, 3)
        if not self.skew and self.happens("network", 0.02):  # once, so that no second jump undoes the harm
            self.skew = self.random.choice([-3600, -2, 2, 3600])
            self.say(f"the clock is now off by {self.skew} s")
        for act in self.as_time_passes:
            act()

    def request(self, what):
        """A call over the network."""
        if self.happens("network", 0.005):
            self.outage_ends = self.seconds + self.random.choice([0.1, 0.1, 5, 20, 100])
        if self.seconds < self.outage_ends and not self.is_calm:
            self.say(f"outage at {what}")
            raise Outage(f"502 at {what}")

    @contextmanager
    def effect(self, what, *, remote=False):
        self.effects += 1
        number = self.effects
        self._may_crash(number, "before", what)
        if remote:
            self.request(what)
            if self.happens("network", 0.01):
                self.say(f"refusal of {what}")
                raise Refusal(f"403 at {what}")
        yield
        self._may_crash(number, "after", what)
        if remote and self.happens("network", 0.03):
            self.say(f"the answer to {what} is lost")
            raise Outage(f"502 after {what}")

    def _may_crash(self, number, moment, what):
        if moment == "after" or self._last_point != ("after", self.seconds):  # or nothing has happened since that
            self.crash_points.append((number, moment))
        self._last_point = moment, self.seconds
        if self.crash_at == (number, moment) or (self.crash_at is None and self.happens("crash", 0.01)):
            self.say(f"CRASH {moment} {what}")
            raise Crash
