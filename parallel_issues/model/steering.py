"""What a person has said to a task's agents, and done in its worktree."""

from enum import StrEnum

from parallel_issues.structs import Struct


class Instruction(Struct, frozen=True):
    """A message from `tell`."""

    text: str
    question: str = ""  # the agent's, which it answers


class Handback(StrEnum):
    """What a person chooses on leaving a task that they had opened."""

    AGENT = "agent"
    GATES = "gates"
    HOLD = "hold"


class Opening(Struct, frozen=True):
    job: str  # the id of the person's job
    base: str  # what it starts from if the task has no work


class Steering(Struct, frozen=True):
    messages: tuple[Instruction, ...] = ()
    opening: Opening | None = None  # waits for the task's last job to stop
    rejoins: bool = False  # a person has sent it on, so it need not wait for the next wave
