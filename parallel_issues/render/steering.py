"""A person's messages, as agents are given them."""

from collections.abc import Sequence

from parallel_issues.model.steering import Instruction
from parallel_issues.render.markdown import blocks, fenced, section
from parallel_issues.text import printable

_WEIGHT = "Where they differ from the task's text or from each other, the later one holds."


def messages_part(messages: Sequence[Instruction]) -> str:
    parts = [
        blocks(
            f"## Message {number}",
            message.question and f"The agent had asked:\n\n{fenced(message.question)}\n\nThe answer:",
            fenced(message.text),
        )
        for number, message in enumerate(messages, 1)
    ]
    return section("# Messages from the person who runs this task", _WEIGHT, *parts) if parts else ""


def message_to_agent(text: str) -> str:
    """With words of ours first, so that one which begins with a slash is not taken for a command."""
    return printable(f"A message from the person who runs this task:\n{text}")
