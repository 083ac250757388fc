"""The value of one front matter key that is written in YAML's folded, quoted or nested forms.

Keys are read one at a time and only composed, so scalars stay text, and a line that is no YAML spoils no other.
"""

import re
from collections.abc import Iterator

import yaml

from parallel_issues.structs import Struct

_MOST_NODES = 2000  # aliases can multiply a few lines without end
_OWN_VALUE = ("id", "key", "task_id", "task", "slug", "path", "file", "state", "value", "current", "name", "title")
_PASSED_OVER = re.compile(r"blocks|blocking|enables|related.*|optional|soft|external|read.*|ref.*|notes?|reason")
_BLOCK = re.compile(r"[^:]*+:\s++[>|][+\d-]*+[ \t]*+[\r\n]\s*+(.+)", re.DOTALL)
_BLOCK_HEADER = re.compile(r"[>|].*\s*")


class Scalar(Struct, frozen=True):
    text: str  # on one line, but for a literal block
    start: int  # of the characters that spell it, without a block's header
    end: int


def scalars_of(entry: str) -> list[Scalar] | None:
    """The texts in the value of `key: value`, or None where YAML would lose one, as with `- #4`, or refuses it."""
    try:
        root = yaml.compose(entry, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):  # a block's text is plain enough, even with tabs or uneven margins
        block = _BLOCK.match(entry.rstrip())
        return [Scalar(" ".join(block[1].split()), *block.span(1))] if block else None
    if not isinstance(root, yaml.MappingNode):
        return None
    found = [_scalar(node, entry) for node in _leaves(root.value[0][1])]
    return found if all(scalar.text for scalar in found) else None


def _leaves(root: yaml.Node) -> Iterator[yaml.ScalarNode]:
    pending = [root]
    for _ in range(_MOST_NODES):
        if not pending:
            return
        node = pending.pop()
        if isinstance(node, yaml.ScalarNode):
            yield node
        else:
            pending += reversed(node.value if isinstance(node, yaml.SequenceNode) else _meant(node))


def _meant(mapping: yaml.Node) -> list[yaml.Node]:
    """Of `{id: a, reason: b}` the id, of `{a: the reason}` the key, and of `{create: [a], modify: [b]}` the lists."""
    pairs = [(key, value) for key, value in mapping.value if isinstance(key, yaml.ScalarNode)]
    for name in _OWN_VALUE:
        if own := [value for key, value in pairs if key.value.lower() == name]:
            return own[:1]
    pairs = [(key, value) for key, value in pairs if not _PASSED_OVER.fullmatch(key.value.lower())]
    return [key if isinstance(value, yaml.ScalarNode) and not key.value.isalpha() else value for key, value in pairs]


def _scalar(node: yaml.ScalarNode, entry: str) -> Scalar:
    start, end = node.start_mark.index, node.end_mark.index
    if node.style in (">", "|") and (header := _BLOCK_HEADER.match(entry, start, end)):
        start = header.end()
    return Scalar(node.value.strip(), start, start + len(entry[start:end].rstrip()))
