"""Reads an issue's text against a repository's tree."""

from collections.abc import Iterable, Mapping, Sequence

from parallel_issues.model.issue import Comment, Ref
from parallel_issues.paths import Claims, is_pattern
from parallel_issues.reading.issues import code_paths, fields, ratings
from parallel_issues.reading.issues.dependencies import Dependencies
from parallel_issues.reading.issues.doubts import Notes
from parallel_issues.reading.issues.files import Targets, targets
from parallel_issues.reading.issues.lookup import path_syntax
from parallel_issues.reading.issues.lookup.locator import Found, Locator
from parallel_issues.reading.issues.lookup.tree import Tree
from parallel_issues.reading.issues.outline.lines import Line, Shape, lines_of
from parallel_issues.reading.issues.outline.scope import Sentence
from parallel_issues.reading.issues.outline.sentences import Outline
from parallel_issues.reading.issues.prose.path_intent import Stance
from parallel_issues.reading.issues.prose.tokens import Scanner
from parallel_issues.reading.issues.prose.vocabulary import Vocabulary
from parallel_issues.reading.issues.result import Mention, Reading, Target
from parallel_issues.reading.visible import reveal
from parallel_issues.structs import replace
from parallel_issues.text import one_line


class Reader:
    """Build one per tree and reuse it: it holds the indexes."""

    def __init__(
        self, tree: Sequence[str], repo: str | None = None, vocabulary: Mapping[str, Sequence[str]] = {}
    ) -> None:
        self.repo = repo
        self._vocabulary = Vocabulary(vocabulary)
        self._locator = Locator(Tree(tree), self._vocabulary, repo)
        self._scanner = Scanner(self._vocabulary, self._locator)

    def read(
        self,
        title: str,
        body: str | None,
        *,
        labels: Sequence[str] = (),
        number: int | None = None,
        comments: Sequence[Comment] = (),
    ) -> Reading:
        """A text with a `number` is an issue, which its approver saw only as GitHub shows it."""
        shown, aligned = reveal(body or "", rendered=number is not None)
        notes = Notes(aligned, title)
        sentences = self._sentences(lines_of(aligned))
        heading = self._sentences([Line(Shape.PROSE, 0, one_line(title, 1000))])
        # A title such as "Dependencies: upgrade Flask" names no task, so only numbers count there.
        numbered = [each for each in heading if any(token.refs for token in each.tokens)]
        order = self._order([*numbered, *sentences], comments, number, notes)
        named = targets([*sentences, *heading], self._scanner, self._locator, notes)
        is_epic = (
            fields.label_among(labels, "epic", self._vocabulary) is not None
            or fields.is_titled_as_epic(title, self._vocabulary)
            or _is_container(order, named, sentences)
        )
        size, estimate = ratings.size(labels, title, sentences, self._vocabulary)
        return Reading(
            waits_for=tuple(replace(each, line=each.line or None) for each in order.waits_for.values()),
            blocks=tuple(replace(each, line=each.line or None) for each in order.blocks.values()),
            between=tuple(replace(each, line=each.line or None) for each in order.between.values()),
            parent=order.parent,
            children=tuple(order.children),
            is_epic=is_epic,
            not_for_agents=fields.label_among(labels, "not_for_agents", self._vocabulary),
            files=named.files,
            patterns=named.patterns,
            file_evidence=named.evidence,
            keep_out=named.keep_out,
            mentioned=named.mentioned,
            goal=fields.goal(title, sentences),
            criteria=fields.criteria(sentences),
            complexity=size or ratings.complexity(len(named.files), any(map(_is_code, sentences))),
            priority=ratings.priority(labels, title, sentences, self._vocabulary),
            estimate=estimate,
            doubts=notes.doubts,
            body=shown,
        )

    def resolve(self, entries: Iterable[str]) -> Claims:
        """The claims for paths, folders and globs as someone typed them. Those outside the repository are dropped."""
        files: set[str] = set()
        patterns = set()
        tree = self._locator.tree
        for entry in entries:
            entry = entry.strip().strip("`\"'")
            if len(entry) > path_syntax.MAX_PATH:
                continue
            entry = tree.file(entry) or path_syntax.with_slashes(path_syntax.without_place(entry))
            paths = (
                [entry] if tree.file(entry) else path_syntax.expand_braces(entry) or [path_syntax.around_braces(entry)]
            )
            for path in paths:
                if file := tree.file(path):
                    files.add(file)
                elif path_syntax.stays_inside(path):
                    path = self._as_typed(path)
                    if is_pattern(path):
                        patterns.add(path)
                        files.update(tree.expand(path) or ())
                    else:
                        files.add(path)
        return Claims(frozenset(files), frozenset(patterns))

    def _as_typed(self, path: str) -> str:
        """A path with a folder in it is meant from the root. Only a bare name is looked for."""
        if folder := self._locator.tree.folder(path):
            return folder
        place = None if "/" in path.rstrip("/") else self._locator.locate(path)
        return place.paths[0] if place and place.found in (Found.FILE, Found.PATTERN) else path

    def _sentences(self, lines: Sequence[Line]) -> list[Sentence]:
        return list(Outline(self._scanner).sentences(lines))

    def _order(
        self, sentences: Sequence[Sentence], comments: Sequence[Comment], number: int | None, notes: Notes
    ) -> Dependencies:
        order = Dependencies(number, self._vocabulary, notes)
        order.read(sentences)
        for comment in comments:
            if comment.trusted:
                self._read_comment(comment, number, order, notes)
        for target, mention in order.waits_for.items():
            if order.blocks.pop(target, None):
                notes.doubt(mention.line or 0, f"it also says that it blocks {_shown(target)}, which is ignored")
        return order

    def _read_comment(self, comment: Comment, number: int | None, order: Dependencies, notes: Notes) -> None:
        """A comment can add a dependency on a number, and take back one that a comment added."""
        text = reveal(comment.body)[1]
        said = Dependencies(number, self._vocabulary, Notes(text))
        said.read(self._sentences(lines_of(text)))
        author = one_line(comment.author, 40)
        source = f"A comment by {author}"
        for known, added in ((order.waits_for, said.waits_for), (order.blocks, said.blocks)):
            for target, mention in added.items():
                if isinstance(target, Ref) and target not in known:
                    known[target] = Mention(target, None, f"{source}: {mention.quote}")
                    notes.add(f'{source} ("{one_line(mention.quote, 80)}") adds a dependency, which is counted.')
            for target in [target for target in known if target in said.lifted and target not in added]:
                if known[target].line is None:
                    del known[target]
                    notes.add(f"{source} takes back the dependency on {_shown(target)}.")
                else:
                    what = f"a comment by {author} lifts {_shown(target)}, which counts until the body is edited"
                    notes.doubt(known[target].line or 0, what)


def _shown(target: Target) -> str:
    return f"{target.repo or ''}#{target.number}" if isinstance(target, Ref) else target


def _is_container(order: Dependencies, named: Targets, sentences: Sequence[Sentence]) -> bool:
    """A body that lists open issues, and asks for little work of its own."""
    child_lines = set(order.children.values())
    if order.open_children < 2 or any(evidence.line not in child_lines for evidence in named.evidence):
        return False
    listed = [each for each in sentences if each.line.number in child_lines]
    steps = [each for each in sentences if each.opens and fields.is_open_step(each) and each.scope.topic != "criteria"]
    is_task_list = any(each.line.ticked is not None or each.scope.role or each.line.cells for each in listed)
    return is_task_list and len(steps) < order.open_children


def _is_code(sentence: Sentence) -> bool:
    """A block of code, as against a list of files, a diagram or a stack trace."""
    if sentence.line.shape is not Shape.CODE or code_paths.BRANCH.search(sentence.text):
        return False
    lines = sentence.text.split("\n")
    is_list = sentence.scope.stance is Stance.LISTED and all(len(line.split()) <= 1 for line in lines)
    return not is_list and not any(map(code_paths.FRAME.match, lines))
