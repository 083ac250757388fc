"""The places that new database migrations take in their folder's sequence. Two that take one place collide."""

import re
from collections.abc import Callable, Iterable, Iterator

from parallel_issues.model.commit import FileChange
from parallel_issues.model.stages import Migration
from parallel_issues.paths import fold

_FOLDER = re.compile(r"(?:.*[_.-])?(?:migrat(?:ions?|e)|alembic|drizzle|evolutions|flyway|liquibase)(?:[_.-].*)?")
_NUMBERED = re.compile(
    r"""(?:
        [vub](?P<flyway>\d+(?:[._]\d+)*)(?=__)
      | (?:version|m)?(?P<time>(?:20\d\d|20\d{6}|(?<=m)\d{6})(?:[_-]\d+)+)(?=[_.-]|$)  # Laravel, Diesel, yoyo, Yii
      | (?:version|[vm])?(?P<plain>\d+(?:\.\d+)*)(?=[_.-]|$)
    )[_-]*(?P<name>[^.]*)""",
    re.VERBOSE,
)
_PROSE = (".md", ".mdx", ".rst", ".adoc", ".txt", ".html", ".png", ".pyc")  # as in docs/migrations/2.0-api.md
_DOWN_REVISION = re.compile(r"""^down_revision\b[^=\n]*=\s*["']([^"'\n]+)["']""", re.MULTILINE)


def added(changes: Iterable[FileChange], read: Callable[[str], str | None]) -> tuple[Migration, ...]:
    """`read` gives a new file's text."""
    return tuple(found for change in changes if not change.old for found in _places(change.path, read))


def rivals(mine: Iterable[Migration], theirs: Iterable[Migration]) -> list[Migration]:
    """Those of `theirs` that take a place of `mine`."""
    places = {migration.place for migration in mine}
    return [migration for migration in theirs if migration.place in places]


def duplicated(mine: Iterable[Migration], earlier: Iterable[Migration]) -> list[Migration]:
    """Like `rivals`, for migrations that were there to be seen. One may be given its missing half, or be squashed."""
    names = {(migration.place, migration.name) for migration in earlier}
    return rivals((new for new in mine if (new.place, new.name) not in names and "squashed" not in new.name), earlier)


def _places(path: str, read: Callable[[str], str | None]) -> Iterator[Migration]:
    *folders, file = parts = fold(path).split("/")
    top = next((depth for depth, folder in enumerate(folders) if _FOLDER.fullmatch(folder)), None)
    if top is None or file.endswith(_PROSE):
        return
    # Prisma and Diesel number a folder. One with a number and no name only groups them, as by year or release.
    for depth in range(len(folders), top, -1):
        found = _NUMBERED.match(parts[depth])
        if found and (found["name"] or depth == len(folders)):
            groups = re.findall(r"\d+", found["flyway"] or found["time"] or found["plain"])
            number = ".".join(group.lstrip("0") or "0" for group in groups)
            yield Migration(path, "/".join([*parts[:depth], number]), found["name"])
            break
    # Alembic's names need have no number. Its sequence is in the files, each of which names the one before.
    if file.endswith(".py") and "versions" in folders and (before := _DOWN_REVISION.search(read(path) or "")):
        yield Migration(path, "/".join([*folders, f"after {before[1]}"]), file)
