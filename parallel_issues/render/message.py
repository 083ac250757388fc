"""Titles and commit messages. Other people's text in them closes no issue, mentions nobody and skips no CI."""

import re
import textwrap
from collections.abc import Iterable

from parallel_issues.model import commit_messages
from parallel_issues.model.commit import TRAILER
from parallel_issues.model.state import TaskState
from parallel_issues.model.task import Task
from parallel_issues.planning.names import task_name
from parallel_issues.render import markdown as md
from parallel_issues.text import ZERO_WIDTH_SPACE, closes_issues, escape_for_github, one_line, printable

_WIDTH, _LONGEST_LINE = 72, 80
_SKIP_CI = re.compile(r"\[(?=(?:skip ci|ci skip|no ci|skip actions|actions skip)\])", re.IGNORECASE)
_LIKE_A_TRAILER = re.compile(r"^(\w+(?:-\w+)+)(?=[ \t]*:)", re.MULTILINE)
_PATCH_DIVIDER = re.compile(r"^(?=---)", re.MULTILINE)  # git looks for no trailer below such a line
_TYPE_AND_SCOPE = re.compile(r"[A-Za-z]+(?:\((?:@[\w.-]+/)?[\w./, -]+\))?!?: ")
_ADDRESS = re.compile(r"(<[\w.+-]+(?:\[bot\])?@[\w-]+(?:\.[\w-]+)+>)")
_NOT_CARRIED = re.compile(r"parallel-issues-|skip-checks:", re.IGNORECASE)


def title_of(task: Task, state: TaskState) -> str:
    """Of its pull request and its commit."""
    wording = state.wording
    return one_line(wording.edited_title, 256) or subject(wording.title or task.title) or f"Complete {task_name(task)}"


def subject(text: str) -> str:
    """A prefix such as `fix(@shop/cart): ` stays exactly as it is, or a linter would not know it."""
    line = one_line(text, 200)
    prefix = found[0] if (found := _TYPE_AND_SCOPE.match(line)) else ""
    rest = _escape(line[len(prefix) :])
    return prefix + (ZERO_WIDTH_SPACE if closes_issues(prefix + rest) else "") + rest


def body(text: str) -> str:
    """Long lines are wrapped. Nothing in it can pass for a trailer, or hide one."""
    lines, in_code = [], False
    for line in md.clipped(printable(text).strip(), 4000).split("\n"):
        in_code ^= line.lstrip().startswith(("```", "~~~"))
        if in_code or len(line) <= _LONGEST_LINE:
            lines.append(line)
        else:
            indent = "  " if line.startswith(("- ", "* ")) else ""
            lines += textwrap.wrap(
                line, _WIDTH, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
            )
    return _PATCH_DIVIDER.sub(" ", _LIKE_A_TRAILER.sub(rf"\1{ZERO_WIDTH_SPACE}", _escape("\n".join(lines))))


def joined(title: str, *paragraphs: str, trailers: Iterable[str] = ()) -> str:
    text = md.blocks(*paragraphs)
    if closes_issues(f"{title}\n\n{text}") and not (closes_issues(title) or closes_issues(text)):
        text = ZERO_WIDTH_SPACE + text  # a keyword that ends the title, and a number that begins the body
    return md.blocks(title, text, "\n".join(line for line in dict.fromkeys(trailers) if line not in text.split("\n")))


def carried(trailers: Iterable[str]) -> list[str]:
    """Those of a branch's commits that go into the one commit that replaces them."""
    kept = (printable(line) for line in trailers if not (_NOT_CARRIED.match(line) or closes_issues(line)))
    return [_escape_trailer(line) for line in kept]


def reference(task: Task) -> str:
    return f"Refs #{task.issue}" if task.issue else ""


def commit_message(task: Task, state: TaskState) -> str:
    """What a person is shown and may edit: the message without its trailers."""
    text = body(state.summary or state.wording.commit_body)
    return state.message or joined(title_of(task, state), text, reference(task))


def landing_message(task: Task, state: TaskState) -> str:
    """The whole message of the commit that lands, locally or by pull request."""
    wanted = landing_choices(task, state)[0]
    if state.wording.judged != wanted:
        return wanted
    # A hook may have repeated a trailer, or put ours out of git's sight by adding a paragraph.
    parts = commit_messages.split(state.wording.passed)
    return joined(parts.subject, parts.body, trailers=[*parts.trailers, _our_trailer(state)]) + "\n"


def landing_choices(task: Task, state: TaskState) -> tuple[str, ...]:
    """The best first. Our own additions give way to a hook that limits the length of lines."""
    title, _, text = commit_message(task, state).partition("\n")
    titles, texts = [title], [text.strip()]
    if not state.message:
        texts.append(reference(task))
        if state.pr and not title.endswith(f"(#{state.pr})"):
            titles.insert(0, f"{title} (#{state.pr})")
    trailers = [*carried(state.work.trailers if state.work else ()), _our_trailer(state)]
    return tuple(dict.fromkeys(joined(title, text, trailers=trailers) + "\n" for text in texts for title in titles))


def with_trailer(message: str, state: TaskState) -> str:
    """For a commit of the task's branch that may land as it is. The rest stays word for word."""
    gap = "\n" if commit_messages.split(message).trailers else "\n\n"
    return f"{message.rstrip()}{gap}{_our_trailer(state)}\n"


def _our_trailer(state: TaskState) -> str:
    line = f"{TRAILER}: {state.branch}"
    return line if len(line) <= _LONGEST_LINE else f"{TRAILER}:\n {state.branch}"


def _escape_trailer(line: str) -> str:
    """An address stays exact, as it is how a co-author or a sign-off is matched to a person."""
    parts = _ADDRESS.split(line)
    return "".join(part if index % 2 else _escape(part) for index, part in enumerate(parts))


def _escape(text: str) -> str:
    """A commit message has no code spans, so this holds for all of it."""
    return _SKIP_CI.sub("[" + ZERO_WIDTH_SPACE, escape_for_github(text))
