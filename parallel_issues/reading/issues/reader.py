"""Reads an issue's text against a repository's tree."""

from collections.abc import Iterable, Mapping, Sequence

from parallel_issues.model.file_tree import Tree
from parallel_issues.model.issue import Comment, Ref
from parallel_issues.paths import Claims
from parallel_issues.reading.issues import code_paths, fields
from parallel_issues.reading.issues.dependencies import Dependencies
from parallel_issues.reading.issues.files import claimed_files
from parallel_issues.reading.issues.locator import Locator
from parallel_issues.reading.issues.outline.lines import BodyLine, LineKind, lines_of
from parallel_issues.reading.issues.outline.scope import Sentence
from parallel_issues.reading.issues.outline.sentences import Outline
from parallel_issues.reading.issues.prose.path_intent import Intent
from parallel_issues.reading.issues.prose.scanner import Scanner
from parallel_issues.reading.issues.prose.tokens import refs_in
from parallel_issues.reading.issues.result import THIS, Doubts, Reading, Target
from parallel_issues.reading.issues.vocabulary import Vocabulary
from parallel_issues.reading.visible import visible_and_aligned
from parallel_issues.structs import replace
from parallel_issues.text import one_line


class Reader:
    """Build one per tree and reuse it: it holds the indexes."""

    def __init__(
        self, tree: Sequence[str], repo: str | None = None, vocabulary: Mapping[str, Sequence[str]] = {}, site: str = ""
    ) -> None:
        """`site` is the address of the forge's web pages."""
        self.repo = repo
        self._vocabulary = Vocabulary(vocabulary)
        self._locator = Locator(Tree(tree), self._vocabulary, repo, site)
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
        is_epic = fields.is_epic(labels, title, self._vocabulary)
        dependencies = Dependencies(number, self._scanner, doubts)
        dependencies.read([*numbered, *sentences], is_parent=is_epic)
        links, retracted = dependencies.links, self._read_comments(comments, number, dependencies, doubts)
        for other in [blocker for waiter, blocker in links if waiter == THIS and (blocker, THIS) in links]:
            weaker = links.pop(min((other, THIS), (THIS, other), key=lambda pair: links[pair].certainty))
            verb = "waits for" if weaker.waiter == THIS else "blocks"
            doubts.add_at(weaker.line or 0, f"it also says that it {verb} {_name(other)}, which is ignored")
        claimed = claimed_files([*sentences, *heading], self._scanner, self._locator, doubts)
        size, estimate = fields.size(labels, title, sentences, self._scanner)
        return replace(
            claimed,
            waits_for=tuple(link for link in links.values() if link.waiter == THIS),
            blocks=tuple(replace(link, target=by, waiter=THIS) for (by, on), link in links.items() if on == THIS),
            between=tuple(edge for pair, edge in links.items() if THIS not in pair),
            retracted=tuple(blocker for waiter, blocker in retracted if waiter == THIS and isinstance(blocker, Ref)),
            parent=dependencies.parent,
            children=tuple(dependencies.children),
            is_epic=is_epic or _only_lists_children(dependencies, claimed, sentences),
            not_for_agents=fields.label_among(labels, "not_for_agents", self._vocabulary),
            goal=fields.goal(title, sentences),
            criteria=fields.criteria(sentences),
            complexity=size or fields.complexity(len(claimed.files), any(map(_is_code, sentences))),
            priority=fields.priority(labels, title, sentences, self._scanner),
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

    def _read_comments(
        self, comments: Sequence[Comment], number: int | None, found: Dependencies, doubts: Doubts
    ) -> set[tuple[Target, Target]]:
        """Add this issue's links to numbers that the comments give, and return those that they take back."""
        links, retracted = found.links, set[tuple[Target, Target]]()
        for comment in filter(lambda comment: comment.trusted, comments):
            text, source = visible_and_aligned(comment.body)[1], f"A comment by {one_line(comment.author, 40)}"
            said = Dependencies(number, self._scanner, Doubts(text))
            said.read(self._sentences(lines_of(text)), is_reply=True)
            retracted = (retracted | said.retracted) - said.links.keys()
            for pair in [pair for pair in links if pair in retracted]:
                del links[pair]
                doubts.add(f"{source} takes back the link with {_name(pair[pair[0] == THIS])}.")
            for pair, edge in said.links.items():
                if THIS in pair and pair not in links and all(isinstance(end, Ref) for end in pair):
                    links[pair] = replace(edge, line=None, quote=f"{source}: {edge.quote}")
                    doubts.add(f'{source} ("{one_line(edge.quote, 80)}") adds a dependency, which is counted.')
        return retracted


def _name(target: Target) -> str:
    return f"{target.repo or ''}#{target.number}" if isinstance(target, Ref) else target


def _only_lists_children(dependencies: Dependencies, claimed: Reading, sentences: Sequence[Sentence]) -> bool:
    """Whether the body lists open issues, and asks for little work of its own."""
    lines = {line.number for line in dependencies.children.values()}
    still_open = sum(not line.ticked for line in dependencies.children.values())
    if still_open < 2 or dependencies.lists_itself or any(each.line not in lines for each in claimed.file_evidence):
        return False
    listed = [each for each in sentences if each.line.number in lines]
    steps = [each for each in sentences if each.opens and fields.is_open_step(each) and each.scope.topic != "criteria"]
    is_task_list = any(each.line.ticked is not None or each.scope.role or each.line.cells for each in listed)
    return (is_task_list or dependencies.is_in_phases) and len(steps) < still_open


def _is_code(sentence: Sentence) -> bool:
    """Whether it is a block of code, and not a list of files, a diagram or a stack trace."""
    if sentence.line.kind is not LineKind.CODE or code_paths.BRANCH.search(sentence.text):
        return False
    lines = sentence.text.split("\n")
    is_list = sentence.scope.intent is Intent.LISTED and all(len(line.split()) <= 1 for line in lines)
    return not is_list and not any(map(code_paths.FRAME.match, lines))
