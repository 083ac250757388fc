"""Reads an issue's text against a repository's tree."""

from collections.abc import Iterable, Mapping, Sequence

from parallel_issues.model.issue import Comment, Ref
from parallel_issues.paths import Claims
from parallel_issues.reading.issues import code_paths, fields
from parallel_issues.reading.issues.dependencies import Dependencies
from parallel_issues.reading.issues.files import claimed_files
from parallel_issues.reading.issues.lookup.locator import Locator
from parallel_issues.reading.issues.lookup.tree import Tree
from parallel_issues.reading.issues.outline.lines import BodyLine, LineKind, lines_of
from parallel_issues.reading.issues.outline.scope import Sentence
from parallel_issues.reading.issues.outline.sentences import Outline
from parallel_issues.reading.issues.prose.path_intent import Intent
from parallel_issues.reading.issues.prose.scanner import Scanner
from parallel_issues.reading.issues.prose.tokens import refs_in
from parallel_issues.reading.issues.result import Doubts, Mention, Reading, Target
from parallel_issues.reading.issues.vocabulary import Vocabulary
from parallel_issues.reading.visible import visible_and_aligned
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
        """With a `number` the text is an issue, and only what GitHub shows of it is read."""
        shown, aligned = visible_and_aligned(body or "", rendered=number is not None)
        doubts = Doubts(aligned, title)
        sentences = self._sentences(lines_of(aligned))
        heading = self._sentences([BodyLine(LineKind.PROSE, 0, one_line(title, 1000))])
        # A title such as "Dependencies: upgrade Flask" names no task, so only numbers count there.
        numbered = [each for each in heading if refs_in(each.tokens)]
        dependencies = self._dependencies([*numbered, *sentences], comments, number, doubts)
        claimed = claimed_files([*sentences, *heading], self._scanner, self._locator, doubts)
        is_epic = (
            fields.label_among(labels, "epic", self._vocabulary) is not None
            or fields.is_titled_as_epic(title, self._vocabulary)
            or _only_lists_children(dependencies, claimed, sentences)
        )
        size, estimate = fields.size(labels, title, sentences, self._vocabulary)
        return replace(
            claimed,
            waits_for=tuple(replace(each, line=each.line or None) for each in dependencies.waits_for.values()),
            blocks=tuple(replace(each, line=each.line or None) for each in dependencies.blocks.values()),
            between=tuple(replace(each, line=each.line or None) for each in dependencies.between.values()),
            parent=dependencies.parent,
            children=tuple(dependencies.children),
            is_epic=is_epic,
            not_for_agents=fields.label_among(labels, "not_for_agents", self._vocabulary),
            goal=fields.goal(title, sentences),
            criteria=fields.criteria(sentences),
            complexity=size or fields.complexity(len(claimed.files), any(map(_is_code, sentences))),
            priority=fields.priority(labels, title, sentences, self._vocabulary),
            estimate=estimate,
            doubts=doubts.sentences,
            body=shown,
        )

    def resolve(self, entries: Iterable[str]) -> Claims:
        """The claims for paths, folders and globs as someone typed them. Those outside the repository are dropped."""
        tree = self._locator.tree
        paths = {path for entry in entries for path in self._locator.as_typed(entry.strip().strip("`\"'"))}
        patterns = frozenset(filter(tree.is_pattern, paths))
        covered = (tree.expand(pattern) or () for pattern in patterns)
        return Claims(frozenset(paths - patterns).union(*covered), patterns)

    def _sentences(self, lines: Sequence[BodyLine]) -> list[Sentence]:
        return list(Outline(self._scanner).sentences(lines))

    def _dependencies(
        self, sentences: Sequence[Sentence], comments: Sequence[Comment], number: int | None, doubts: Doubts
    ) -> Dependencies:
        dependencies = Dependencies(sentences, number, self._vocabulary, doubts)
        for comment in comments:
            if comment.trusted:
                self._read_comment(comment, number, dependencies, doubts)
        for target, mention in dependencies.waits_for.items():
            if dependencies.blocks.pop(target, None):
                what = f"it also says that it blocks {_target_name(target)}, which is ignored"
                doubts.add_at(mention.line or 0, what)
        return dependencies

    def _read_comment(self, comment: Comment, number: int | None, dependencies: Dependencies, doubts: Doubts) -> None:
        """A comment can add a dependency on a number, and take back one that a comment added."""
        text = visible_and_aligned(comment.body)[1]
        in_comment = Dependencies(self._sentences(lines_of(text)), number, self._vocabulary, Doubts(text))
        author = one_line(comment.author, 40)
        source = f"A comment by {author}"
        for known, added in ((dependencies.waits_for, in_comment.waits_for), (dependencies.blocks, in_comment.blocks)):
            for target, mention in added.items():
                if isinstance(target, Ref) and target not in known:
                    known[target] = Mention(target, None, f"{source}: {mention.quote}")
                    doubts.add(f'{source} ("{one_line(mention.quote, 80)}") adds a dependency, which is counted.')
            for target in [target for target in known if target in in_comment.lifted and target not in added]:
                if known[target].line is None:
                    del known[target]
                    doubts.add(f"{source} takes back the dependency on {_target_name(target)}.")
                else:
                    what = f"a comment by {author} lifts {_target_name(target)}, which counts until the body is edited"
                    doubts.add_at(known[target].line or 0, what)


def _target_name(target: Target) -> str:
    return f"{target.repo or ''}#{target.number}" if isinstance(target, Ref) else target


def _only_lists_children(dependencies: Dependencies, claimed: Reading, sentences: Sequence[Sentence]) -> bool:
    """Whether the body lists open issues, and asks for little work of its own."""
    child_lines = set(dependencies.children.values())
    if dependencies.open_children < 2 or any(evidence.line not in child_lines for evidence in claimed.file_evidence):
        return False
    listed = [each for each in sentences if each.line.number in child_lines]
    steps = [each for each in sentences if each.opens and fields.is_open_step(each) and each.scope.topic != "criteria"]
    is_task_list = any(each.line.ticked is not None or each.scope.role or each.line.cells for each in listed)
    return is_task_list and len(steps) < dependencies.open_children


def _is_code(sentence: Sentence) -> bool:
    """Whether it is a block of code, and not a list of files, a diagram or a stack trace."""
    if sentence.line.kind is not LineKind.CODE or code_paths.BRANCH.search(sentence.text):
        return False
    lines = sentence.text.split("\n")
    is_list = sentence.scope.intent is Intent.LISTED and all(len(line.split()) <= 1 for line in lines)
    return not is_list and not any(map(code_paths.FRAME.match, lines))
