"""How long to leave between two looks at something that has not changed."""

FIRST_PAUSE, LONGEST_PAUSE, LONGEST_IDLE_PAUSE = 2, 30, 300
GROWTH, IDLE_GROWTH = 1.5, 1.1  # the second takes 50 minutes to the longest pause, so a quick review is heard soon


def longer(pause: float, *, is_watching: bool) -> float:
    if pause < LONGEST_PAUSE or not is_watching:
        return min(pause * GROWTH, LONGEST_PAUSE)
    return min(pause * IDLE_GROWTH, LONGEST_IDLE_PAUSE)
