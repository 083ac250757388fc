"""Which of the paths that a text names are claimed, kept out, or only hints."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from parallel_issues.model.task import Evidence
from parallel_issues.paths import is_pattern, matches
from parallel_issues.reading.issues import code_paths
from parallel_issues.reading.issues.doubts import Notes
from parallel_issues.reading.issues.lookup import path_syntax
from parallel_issues.reading.issues.lookup.locator import Found, Locator, Place
from parallel_issues.reading.issues.lookup.tree import MAX_PATTERN_FILES
from parallel_issues.reading.issues.outline.lines import Shape
from parallel_issues.reading.issues.outline.scope import Sentence
from parallel_issues.reading.issues.prose.path_intent import Named, Stance
from parallel_issues.reading.issues.prose.path_mentions import named_in
from parallel_issues.reading.issues.prose.tokens import Scanner, Sort, Token
from parallel_issues.reading.issues.result import Hint, HintKind
from parallel_issues.structs import replace
from parallel_issues.text import listing

MAX_PATHS = 5000
MAX_PATTERNS = 50
_FEW = 4  # an issue that names no more files than this is taken to be about all of them
_SMALL_FOLDER = 30


class _Use(NamedTuple):
    path: str
    found: Found
    stance: Stance
    line: int


class Targets(NamedTuple):
    files: tuple[str, ...]
    patterns: tuple[str, ...]
    evidence: tuple[Evidence, ...]
    keep_out: tuple[str, ...]
    mentioned: tuple[Hint, ...]


def targets(sentences: Sequence[Sentence], scanner: Scanner, locator: Locator, notes: Notes) -> Targets:
    named = list(_named(sentences, scanner, locator))
    if len({each.path for each in named}) > _FEW:  # in a long text, an unknown name is more often a key or an output
        named = [each._replace(written=False) for each in named]
    uses = _locate(_spelled_out(named, locator, notes), locator, notes)
    strongest: dict[str, _Use] = {}
    for use in uses:
        if use.path not in strongest or use.stance > strongest[use.path].stance:
            strongest[use.path] = use
    keep_out = [use.path for use in strongest.values() if use.stance is Stance.KEEP_OUT]
    patterns = list(filter(is_pattern, keep_out))[:MAX_PATTERNS]
    spared = {*keep_out, *(path for pattern in patterns for path in locator.tree.expand(pattern) or ())}
    claimed = _claimed(list(strongest.values()), spared, locator)
    for use in claimed:
        if use.stance is Stance.RELEVANT:
            notes.doubt(use.line, f"the list does not say whether {use.path} changes, so it is claimed")
    files = _expanded(claimed, spared, locator, notes)
    hints = tuple(
        Hint(use.path, _hint_kind(use), use.line or None)
        for use in strongest.values()
        if use.path not in files and use.stance is not Stance.KEEP_OUT and locator.tree.file(use.path)
    )
    return Targets(
        tuple(sorted(files)),
        tuple(sorted(use.path for use in claimed if is_pattern(use.path) and use.found is not Found.FILE)),
        tuple(Evidence(use.path, notes.quote(use.line), use.line or None) for use in claimed),
        tuple(keep_out),
        hints,
    )


def _named(sentences: Sequence[Sentence], scanner: Scanner, locator: Locator) -> Iterator[Named]:
    """Every path in the text. From here on a Named's offset is its line."""
    for is_drawn, run in groupby(sentences, key=_is_drawn):
        group = list(run)
        if is_drawn and any(code_paths.BRANCH.search(each.text[:200]) for each in group):
            lines = list({each.line.number: each.line for each in group}.values())
            for named in code_paths.in_diagram([line.text for line in lines], group[0].scope.stance, scanner, locator):
                yield named._replace(offset=lines[named.offset].number)
            continue
        for line, parts in groupby(group, key=lambda each: each.line):
            if line.shape is Shape.PROSE and code_paths.FRAME.match(line.text):
                yield from code_paths.in_trace(line.text, line.number, locator)
                continue
            in_line = list(parts)
            following = [() if line.cells else each.tokens for each in in_line[1:]]
            for sentence, tokens in zip(in_line, [*following, ()], strict=True):
                yield from _in_sentence(sentence, tokens, scanner, locator)


def _is_drawn(sentence: Sentence) -> bool:
    """A line of a diagram that nobody put in a fence."""
    text = sentence.line.text
    is_root = text.endswith("/") and len(text) < path_syntax.MAX_PATH and " " not in text
    return sentence.line.shape is Shape.PROSE and (is_root or text.startswith(("├", "└", "│")))


def _in_sentence(sentence: Sentence, following: Sequence[Token], scanner: Scanner, locator: Locator) -> Iterator[Named]:
    scope, tokens = sentence.scope, sentence.tokens
    if sentence.line.shape is Shape.CODE:
        for named in code_paths.in_code(sentence.text, scope.stance, scanner, locator):
            yield named._replace(offset=sentence.line.number + named.offset)
        return
    given = scope.stance
    if given in (Stance.LISTED, Stance.RELEVANT, Stance.KEEP_OUT):
        tokens = _with_bare_entries(tokens, locator)
    if not any(token.sort is Sort.PATH or token.inner for token in tokens):
        return
    if code_paths.PYTHON_FRAME.search(sentence.value):
        yield from code_paths.in_trace(sentence.value, sentence.line.number, locator)
        return
    if given is Stance.LISTED and not (sentence.opens and sentence.binding):
        given = None
    if sentence.line.ticked and given not in (Stance.LISTED, Stance.KEEP_OUT):
        given = Stance.REFERENCE  # finished work
    for named in named_in(tokens, given, binding=sentence.binding, following=following):
        line, folder = sentence.number_at(named.offset), named.folder or scope.folder
        yield named._replace(offset=line, new=named.new or scope.new, folder=folder)


def _with_bare_entries(tokens: Sequence[Token], locator: Locator) -> list[Token]:
    """In a list of files, even a bare `docs` is a path."""
    is_bare = len(tokens) == 1 or all(token.sort is not Sort.WORD for token in tokens)
    found = list(tokens)
    for index, token in enumerate(tokens):
        is_entry = token.sort in (Sort.WORD, Sort.CODE) if is_bare else token.sort is Sort.CODE and not index
        if is_entry and (locator.tree.folder(token.text) or locator.tree.file(token.text)):
            found[index] = replace(token, sort=Sort.PATH)
    return found


def _spelled_out(named: Sequence[Named], locator: Locator, notes: Notes) -> list[Named]:
    """Expand braces, and join names to the folders that the text puts them in."""
    spelled: list[Named] = []
    containers = set()
    for each in named:
        paths = [each.path] if locator.tree.file(each.path) else path_syntax.expand_braces(each.path)
        if paths is None:
            paths = [path_syntax.around_braces(each.path)]
            limit = path_syntax.MAX_BRACE_EXPANSION
            notes.doubt(each.offset, f"the braces give over {limit} paths, so {paths[0]} stands for them")
        for path in paths:
            joined = locator.within(each.folder, path) if each.folder else None
            if joined:
                containers |= {each.folder, each.folder[each.folder.rfind("/", 0, -1) + 1 :]}
            spelled.append(each._replace(path=joined or path))
        if len(spelled) > MAX_PATHS:
            notes.doubt(each.offset, f"only the first {MAX_PATHS:,} paths were read")
            break
    return [each for each in spelled if each.path not in containers]


def _locate(named: Sequence[Named], locator: Locator, notes: Notes) -> list[_Use]:
    places = [(each, place) for each in named if (place := locator.locate(each.path, new=each.new))]
    # A short name means the file that the text spells out elsewhere.
    spelled: dict[str, dict[str, None]] = {}
    for each, place in places:
        if "/" in each.path and place.found in (Found.FILE, Found.NEW, Found.ABSOLUTE):
            spelled.setdefault(place.paths[0].rpartition("/")[2], {})[place.paths[0]] = None
    uses: list[_Use] = []
    previous = None
    for each, place in places:
        full = spelled.get(each.path.rpartition("/")[2], {})
        if len(full) <= _FEW and (
            place.found is Found.SEVERAL or ("/" not in each.path and _is_short_for(each, place))
        ):
            same = [path for path in full if path.endswith("/" + each.path)]
            if len(same) == 1:
                place = Place(Found.FILE if locator.tree.file(same[0]) else Found.NEW, (same[0],))
        if previous and previous.line == each.offset and "/" not in each.path:
            place = _beside(previous.path, each, place, locator)
        found = list(_uses(each, place, locator, notes))
        previous = found[0] if len(found) == 1 else None
        uses += found
    return uses


def _is_short_for(each: Named, place: Place) -> bool:
    """A name that is a whole path too, such as package.json, is taken as written where the text says to change it."""
    return place.found is Found.NEW or place.paths[0] != each.path or each.stance < Stance.KEEP_OUT


def _beside(neighbour: str, each: Named, place: Place, locator: Locator) -> Place:
    """In "rename src/a.py to b.py", b.py is in src/."""
    sibling = neighbour[: neighbour.rfind("/") + 1] + each.path
    if place.found is Found.SEVERAL and locator.tree.file(sibling):
        return Place(Found.FILE, (sibling,))
    same_type = neighbour.rpartition(".")[2] == each.path.rpartition(".")[2]
    return (
        Place(Found.NEW, (sibling,))
        if place.found is Found.NEW and same_type and place.paths[0] == each.path
        else place
    )


def _uses(each: Named, place: Place, locator: Locator, notes: Notes) -> Iterator[_Use]:
    stance, path = each.stance, place.paths[0]
    if place.found is Found.SEVERAL:
        if stance >= Stance.PLAIN and stance is not Stance.KEEP_OUT:
            notes.doubt(
                each.offset,
                f"{each.path} could be {listing(place.paths, 3).replace(' and ', ' or ')}, so none is claimed",
            )
        if len(place.paths) <= 10 and stance is not Stance.KEEP_OUT:
            yield from (_Use(path, place.found, Stance.TRACE, each.offset) for path in place.paths)
        return
    if place.found is Found.ABSOLUTE and stance < Stance.KEEP_OUT:
        stance = Stance.TRACE
    elif place.found is Found.PATTERN and stance < Stance.KEEP_OUT and not path.startswith(each.path[:2]):
        return  # `crew/` in prose need not be the folder internal/crew/
    elif place.found is Found.NEW and not _is_to_be_created(each, path, locator):
        return
    elif stance < Stance.KEEP_OUT and locator.is_guide(path):
        stance = min(stance, Stance.REFERENCE)
    yield _Use(path, place.found, stance, each.offset)


def _is_to_be_created(each: Named, path: str, locator: Locator) -> bool:
    """A path that is not in the tree may as well be an example, an output or another project's."""
    if each.new or each.stance in (Stance.LISTED, Stance.RELEVANT):
        return True
    if path.endswith("/"):
        return False
    if "/" not in path:
        return each.written or (each.stance is Stance.CHANGE and (path.startswith(".") or "." not in path))
    return bool(locator.tree.folder(path.partition("/")[0])) or each.stance is Stance.CHANGE


def _claimed(uses: Sequence[_Use], spared: set[str], locator: Locator) -> list[_Use]:
    """What the text says to change. Weaker mentions count too, where they are few or there is nothing better."""
    claimed: list[_Use] = []
    few = _FEW if any(use.stance is Stance.LISTED for use in uses) else 2 * _FEW
    for stance in (Stance.LISTED, Stance.CHANGE, Stance.RELEVANT, Stance.IMPLIED, Stance.PLAIN, Stance.BACKGROUND):
        found = [use for use in uses if use.stance is stance]
        if stance < Stance.KEEP_OUT:
            found = [use for use in found if use.path not in spared]
        files = [use for use in found if use.found is Found.FILE or not is_pattern(use.path)]
        if stance < Stance.IMPLIED:
            code = [use for use in files if not _is_reading_matter(use)]
            files = code if claimed or code or stance is Stance.BACKGROUND else files
        is_few = len(claimed) + len(files) <= few
        if stance >= Stance.RELEVANT or not claimed or (is_few and stance is not Stance.BACKGROUND):
            claimed += files
        patterns = [use for use in found if use.found is not Found.FILE and is_pattern(use.path)]
        if stance in (Stance.LISTED, Stance.RELEVANT):
            claimed += patterns
        elif len(uses) <= 2 * _FEW and (stance >= Stance.IMPLIED or not claimed):
            # A folder in prose mostly says where things are, so it counts only where no file in it is named.
            patterns = [use for use in patterns if not any(matches(use.path, other.path) for other in claimed)]
            claimed += [use for use in patterns if stance is Stance.CHANGE or _is_small(use.path, locator)]
        elif stance is Stance.CHANGE:
            claimed += [use for use in patterns[:MAX_PATTERNS] if "*" in use.path and _is_small(use.path, locator)]
    return claimed


def _is_reading_matter(use: _Use) -> bool:
    """A document named without a verb is there to be read, but for the likes of the README and the changelog."""
    return use.path.endswith((".md", ".rst", ".txt")) and ("/" in use.path or use.stance is Stance.BACKGROUND)


def _is_small(pattern: str, locator: Locator) -> bool:
    return 0 < len(locator.tree.expand(pattern) or ()) <= _SMALL_FOLDER


def _expanded(claimed: Sequence[_Use], spared: set[str], locator: Locator, notes: Notes) -> set[str]:
    files = {use.path for use in claimed if use.found is Found.FILE or not is_pattern(use.path)}
    patterns = [use for use in claimed if use.path not in files]
    for count, use in enumerate(patterns):
        found = locator.tree.expand(use.path) if count < MAX_PATTERNS and len(files) < MAX_PATHS else None
        if found is None:
            notes.doubt(
                use.line, f"{use.path} is claimed, but is too wide to list (the limit is {MAX_PATTERN_FILES:,} files)"
            )
        else:
            files.update(path for path in found if path not in spared)
    return files


def _hint_kind(use: _Use) -> HintKind:
    if use.found is Found.SEVERAL:
        return HintKind.AMBIGUOUS
    if use.stance is Stance.TRACE:
        return HintKind.TRACE
    return HintKind.REFERENCE if use.stance is Stance.REFERENCE or _is_reading_matter(use) else HintKind.PASSING
