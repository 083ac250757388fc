"""Labels and milestones, by the names that a person gives."""

from collections.abc import Mapping, Sequence
from difflib import get_close_matches

from parallel_issues.errors import UserError
from parallel_issues.model.issue import fold_name
from parallel_issues.text import listing, one_line


def number_of(name: str, known: Mapping[str, int]) -> int | None:
    """An exact match wins over one that differs in letter case."""
    similar = (number for other, number in known.items() if fold_name(other) == fold_name(name))
    return known.get(name) or next(similar, None)


def milestones_named(repo: str, name: str, titles: Mapping[int, str]) -> set[int]:
    """By the exact title, or else by one that differs in letter case, or else by number."""
    found = (
        {number for number, title in titles.items() if title == name}
        or {number for number, title in titles.items() if fold_name(title) == fold_name(name)}
        or {number for number in titles if str(number) == name.strip().removeprefix("#")}
    )
    if not found:
        raise unknown_name(repo, "milestone", name, list(dict.fromkeys(titles.values())))
    return found


def unknown_name(repo: str, kind: str, name: str, known: Sequence[str]) -> UserError:
    if near := get_close_matches(name, known, 1):
        hint = f"Did you mean `{one_line(near[0])}`?"
    else:
        hint = f"It has {one_line(listing(known, 10), 400) or 'none'}."
    return UserError(f"{repo} has no {kind} `{one_line(name)}`. {hint}")
