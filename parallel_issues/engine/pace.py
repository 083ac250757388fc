"""How long to leave between two looks at something that has not changed."""

FIRST_PAUSE, LONGEST_PAUSE, LONGEST_IDLE_PAUSE = 2, 30, 300
GROWTH, IDLE_GROWTH = 1.5, 1.1  # the second takes 50 minutes to the longest pause, so a quick review is heard soon


class Pace:
    def __init__(self) -> None:
        self.pause: float = FIRST_PAUSE
        self.next_look = 0.0

    def looked(self, now: float, *, has_changed: bool, is_watching: bool) -> None:
        if has_changed:
            self.reset()
        elif self.pause < LONGEST_PAUSE or not is_watching:
            self.pause = min(self.pause * GROWTH, LONGEST_PAUSE)
        else:
            self.pause = min(self.pause * IDLE_GROWTH, LONGEST_IDLE_PAUSE)
        self.next_look = now + self.pause

    def look_by(self, moment: float) -> None:
        self.next_look = min(self.next_look, moment)

    def reset(self) -> None:
        self.pause = FIRST_PAUSE
