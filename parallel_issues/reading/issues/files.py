"""Which of the paths that a text names are claimed, kept out, or only mentioned."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from parallel_issues.model.file_tree import MAX_PATTERN_FILES, Tree
from parallel_issues.model.task import Evidence
from parallel_issues.paths import is_pattern, matches
from parallel_issues.reading.issues import code_paths
from parallel_issues.reading.issues.bystanders import is_by_a_user, is_bystander
from parallel_issues.reading.issues.locator import MAX_BRACE_EXPANSION, MAX_PATH, Location, Locator, PathKind
from parallel_issues.reading.issues.outline.lines import LineKind
from parallel_issues.reading.issues.outline.scope import Sentence
from parallel_issues.reading.issues.prose.path_intent import Intent, PathMention
from parallel_issues.reading.issues.prose.path_mentions import mentions_in
from parallel_issues.reading.issues.prose.scanner import Scanner
from parallel_issues.reading.issues.prose.tokens import Token, TokenKind
from parallel_issues.reading.issues.requests import is_request
from parallel_issues.reading.issues.result import Doubts, Reading
from parallel_issues.structs import replace
from parallel_issues.text import listing

MAX_PATHS = 5000
MAX_PATTERNS = 50
_FEW = 4  # an issue that names no more files than this is taken to be about all of them
_SMALL_FOLDER = 30
_LISTS = (Intent.LISTED, Intent.RELEVANT, Intent.KEEP_OUT)  # in which even a bare `docs` is a path


def claimed_files(sentences: Sequence[Sentence], scanner: Scanner, locator: Locator, doubts: Doubts) -> Reading:
    """A reading that has only the fields about files."""
    mentions = _in_their_folder(list(_all_mentions(sentences, scanner, locator)), locator)
    # In a text with many paths, an unknown name is more often a key or an output than a new file.
    if len({mention.path for mention in mentions}) > _FEW:
        mentions = [mention._replace(written=False) for mention in mentions]
    strongest: dict[str, PathMention] = {}
    uses = list(_located(_with_full_paths(mentions, locator, doubts), locator, doubts))
    for use in uses:
        if use.path not in strongest or use.intent > strongest[use.path].intent:
            strongest[use.path] = use
    keep_out = [use.path for use in strongest.values() if use.intent is Intent.KEEP_OUT]
    patterns = list(filter(is_pattern, keep_out))[:MAX_PATTERNS]
    kept_out = {*keep_out, *(path for pattern in patterns for path in locator.tree.expand(pattern) or ())}
    claimed = _claimed(list(strongest.values()), kept_out, locator)
    for use in claimed:
        if use.intent is Intent.RELEVANT:
            doubts.add_at(use.offset, f"the list does not say whether {use.path} changes, so it is claimed")
    wide = [use for use in claimed if locator.tree.is_pattern(use.path)]
    files = {use.path for use in claimed} - {use.path for use in wide}
    for count, use in enumerate(wide):
        found = locator.tree.expand(use.path) if count < MAX_PATTERNS and len(files) < MAX_PATHS else None
        if found is None:
            limit = f"the limit is {MAX_PATTERN_FILES:,} files"
            doubts.add_at(use.offset, f"{use.path} is claimed, but is too wide to list ({limit})")
        files.update(path for path in found or () if path not in kept_out)
    lines = dict.fromkeys(each.line for each in sentences)
    texts = {line.number + wrap: line.text for line in lines for wrap in range(line.text.count("\n") + 1)}
    singles = {use for use in uses if use.path not in kept_out and not locator.tree.is_pattern(use.path)}
    unclaimed = (path for path, use in strongest.items() if path not in files and use.intent is not Intent.KEEP_OUT)
    return Reading(
        files=tuple(sorted(files)),
        patterns=tuple(sorted(use.path for use in wide)),
        file_evidence=tuple(Evidence(use.path, doubts.quote(use.offset), use.offset or None) for use in claimed),
        requested_files=tuple(sorted({use.path for use in singles if is_request(use, texts.get(use.offset, ""))})),
        keep_out=tuple(keep_out),
        mentioned=tuple(filter(locator.tree.file, unclaimed)),
    )


def _all_mentions(sentences: Sequence[Sentence], scanner: Scanner, locator: Locator) -> Iterator[PathMention]:
    """Every path in the text. Each one's offset is its line in the body."""
    is_from_a_user = any(map(is_by_a_user, sentences))
    for is_diagram, run in groupby(sentences, key=_is_diagram_line):
        group = list(run)
        if is_diagram and any(code_paths.BRANCH.search(each.text[:200]) for each in group):
            lines = {each.line.number: each.line.text for each in group}
            yield from code_paths.in_diagram(lines, group[0].scope.intent, scanner, locator)
            continue
        for line, parts in groupby(group, key=lambda each: each.line):
            in_line = list(parts)
            if line.kind is LineKind.CODE:
                yield from code_paths.in_code(line, in_line[0].scope.intent, scanner, locator)
            elif line.kind is LineKind.PROSE and code_paths.FRAME.match(line.text):
                yield from code_paths.in_trace(line.text, line.number, locator)
            else:
                following = [() if line.cells else each.tokens for each in in_line[1:]]
                for sentence, tokens in zip(in_line, [*following, ()], strict=True):
                    yield from _in_sentence(sentence, tokens, locator.tree, is_from_a_user)


def _is_diagram_line(sentence: Sentence) -> bool:
    """Whether it is a line of a tree diagram outside a code block."""
    text = sentence.line.text
    is_root = text.endswith("/") and len(text) < MAX_PATH and " " not in text
    return sentence.line.kind is LineKind.PROSE and (is_root or text.startswith(("├", "└", "│")))


def _in_sentence(sentence: Sentence, following: Sequence[Token], tree: Tree, by_user: bool) -> Iterator[PathMention]:
    scope, tokens, given = sentence.scope, sentence.tokens, sentence.scope.intent
    if given in _LISTS and (len(tokens) == 1 or not any(token.kind is TokenKind.WORD for token in tokens)):
        tokens = [replace(t, kind=TokenKind.PATH) if tree.folder(t.text) or tree.file(t.text) else t for t in tokens]
    if not any(token.kind is TokenKind.PATH or token.inner for token in tokens):
        return
    if given is Intent.LISTED and not (sentence.opens and sentence.binding):
        given = None
    if sentence.line.ticked and given not in (Intent.LISTED, Intent.KEEP_OUT):
        given = Intent.REFERENCE  # finished work
    for mention in mentions_in(tokens, given, binding=sentence.binding, following=following):
        line, folder = sentence.number_at(mention.offset), mention.folder or scope.folder
        if is_bystander(mention, sentence, following, by_user):
            mention = mention._replace(intent=Intent.REFERENCE)
        yield mention._replace(offset=line, new=mention.new or scope.new, folder=folder)


def _in_their_folder(mentions: list[PathMention], locator: Locator) -> list[PathMention]:
    """Put the names of new files in the one folder that a short text names, which then is only their place."""
    folders = {locator.tree.folder(each.path) for each in mentions if each.intent is not Intent.KEEP_OUT} - {None}
    bare = [each for each in mentions[:50] if "/" not in each.path and each.intent >= Intent.PLAIN]
    bare = [each for each in bare if (found := locator.locate(each.path)) and found.kind is PathKind.NEW]
    if len(folders) != 1 or len({each.path for each in mentions}) > _FEW:
        return mentions
    folder = folders.pop() or ""
    return [each._replace(folder=each.folder or folder, new=True) if each in bare else each for each in mentions]


def _with_full_paths(mentions: Sequence[PathMention], locator: Locator, doubts: Doubts) -> list[PathMention]:
    """Expand braces, and join names to the folders that the text puts them in."""
    full_paths: list[PathMention] = []
    folders = set()
    for mention in mentions:
        paths = locator.expand_braces(mention.path)
        if len(paths) == 1 and paths[0] != mention.path:
            what = f"the braces give over {MAX_BRACE_EXPANSION} paths, so {paths[0]} stands for them"
            doubts.add_at(mention.offset, what)
        for path in paths:
            joined = locator.within(mention.folder, path) if mention.folder else None
            if joined:
                folder = mention.folder.removesuffix("/")
                folders |= {folder, folder + "/", folder.rpartition("/")[2] + "/"}
            full_paths.append(mention._replace(path=joined or path))
        if len(full_paths) > MAX_PATHS:
            doubts.add_at(mention.offset, f"only the first {MAX_PATHS:,} paths were read")
            break
    return [mention for mention in full_paths if mention.path not in folders]


def _located(mentions: Sequence[PathMention], locator: Locator, doubts: Doubts) -> Iterator[PathMention]:
    """The mentions with their paths as the tree has them."""
    looked_up = ((mention, locator.locate(mention.path, new=mention.new)) for mention in mentions)
    locations = [(mention, location) for mention, location in looked_up if location]
    # A short name means the file that the text spells out elsewhere.
    full_paths: dict[str, dict[str, None]] = {}
    for mention, location in locations:
        if "/" in mention.path and location.kind in (PathKind.FILE, PathKind.NEW, PathKind.ABSOLUTE):
            full_paths.setdefault(location.paths[0].rpartition("/")[2], {})[location.paths[0]] = None
    previous = None
    for mention, location in locations:
        full = full_paths.get(mention.path.rpartition("/")[2], {})
        # A root file that is to change, such as package.json, is no short name.
        is_root_file = location.kind is not PathKind.NEW and location.paths[0] == mention.path
        is_short = "/" not in mention.path and not (is_root_file and mention.intent >= Intent.KEEP_OUT)
        if (is_short or location.kind is PathKind.SEVERAL) and len(full) <= _FEW:
            same = [path for path in full if path.endswith("/" + mention.path)]
            if len(same) == 1:
                location = Location(PathKind.FILE if locator.tree.file(same[0]) else PathKind.NEW, (same[0],))
        if previous and previous.offset == mention.offset and "/" not in mention.path:
            location = _in_same_folder(previous.path, mention, location, locator)
        found = list(_uses(mention, location, locator, doubts))
        previous = found[0] if len(found) == 1 else None
        yield from found


def _in_same_folder(previous: str, mention: PathMention, location: Location, locator: Locator) -> Location:
    """Look for a bare name beside the path before it: in "rename src/a.py to b.py", b.py is in src/."""
    sibling = previous[: previous.rfind("/") + 1] + mention.path
    if location.kind is PathKind.SEVERAL and locator.tree.file(sibling):
        return Location(PathKind.FILE, (sibling,))
    same_type = previous.rpartition(".")[2] == mention.path.rpartition(".")[2]
    if location.kind is PathKind.NEW and same_type and location.paths[0] == mention.path:
        return Location(PathKind.NEW, (sibling,))
    return location


def _uses(mention: PathMention, location: Location, locator: Locator, doubts: Doubts) -> Iterator[PathMention]:
    intent, path = mention.intent, location.paths[0]
    if location.kind is PathKind.SEVERAL:
        if intent >= Intent.PLAIN and intent is not Intent.KEEP_OUT:
            choices = listing(location.paths, 3).replace(" and ", " or ")
            doubts.add_at(mention.offset, f"{mention.path} could be {choices}, so none is claimed")
        if len(location.paths) <= 10 and intent is not Intent.KEEP_OUT:
            yield from (PathMention(path, mention.offset, Intent.TRACE) for path in location.paths)
        return
    if location.kind is PathKind.ABSOLUTE and intent < Intent.KEEP_OUT:
        intent = Intent.TRACE
    elif location.kind is PathKind.PATTERN and intent < Intent.KEEP_OUT and not path.startswith(mention.path[:2]):
        return  # `crew/` in prose need not be the folder internal/crew/
    elif location.kind is PathKind.NEW and not _is_to_be_created(mention, path, locator):
        return
    elif intent < Intent.KEEP_OUT and locator.is_guide(path):
        intent = min(intent, Intent.REFERENCE)
    yield PathMention(path, mention.offset, intent)


def _is_to_be_created(mention: PathMention, path: str, locator: Locator) -> bool:
    """Whether a path that is not in the tree is a new file, and not an example, an output or another project's."""
    if mention.new or mention.intent in (Intent.LISTED, Intent.RELEVANT):
        return True
    if path.endswith("/"):
        return False
    if "/" not in path:
        return mention.written or (mention.intent is Intent.CHANGE and (path.startswith(".") or "." not in path))
    return bool(locator.tree.folder(path.partition("/")[0])) or mention.intent is Intent.CHANGE


def _claimed(uses: Sequence[PathMention], kept_out: set[str], locator: Locator) -> list[PathMention]:
    """What the text says to change. Weaker mentions count too, where they are few or there is nothing better."""
    claimed: list[PathMention] = []
    few = _FEW if any(use.intent is Intent.LISTED for use in uses) else 2 * _FEW
    for intent in (Intent.LISTED, Intent.CHANGE, Intent.RELEVANT, Intent.IMPLIED, Intent.PLAIN, Intent.BACKGROUND):
        found = [use for use in uses if use.intent is intent]
        if intent < Intent.KEEP_OUT:
            found = [use for use in found if use.path not in kept_out]
        files = [use for use in found if not locator.tree.is_pattern(use.path)]
        if intent < Intent.IMPLIED:
            # A document is there to be read unless a verb says more, though a plain README.md may change.
            code = [use for use in files if not _is_document(use)]
            if claimed or code or intent is Intent.BACKGROUND:
                files = code
        is_few = len(claimed) + len(files) <= few
        if intent >= Intent.RELEVANT or not claimed or (is_few and intent is not Intent.BACKGROUND):
            claimed += files
        patterns = [use for use in found if locator.tree.is_pattern(use.path)]
        if intent in (Intent.LISTED, Intent.RELEVANT):
            claimed += patterns
        elif len(uses) <= 2 * _FEW and (intent >= Intent.IMPLIED or not claimed):
            # A folder in prose mostly says where things are, so it counts only where no file in it is named.
            patterns = [use for use in patterns if not any(matches(use.path, other.path) for other in claimed)]
            claimed += [use for use in patterns if intent is Intent.CHANGE or _is_small(use.path, locator)]
        elif intent is Intent.CHANGE:
            claimed += [use for use in patterns[:MAX_PATTERNS] if "*" in use.path and _is_small(use.path, locator)]
    return claimed


def _is_document(use: PathMention) -> bool:
    return use.path.endswith((".md", ".rst", ".txt")) and ("/" in use.path or use.intent is Intent.BACKGROUND)


def _is_small(pattern: str, locator: Locator) -> bool:
    return 0 < len(locator.tree.expand(pattern) or ()) <= _SMALL_FOLDER
