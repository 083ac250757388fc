"""A repository's commit-msg hook and its check of titles, with agents and people who write titles good and bad."""

import random

from parallel_issues.model.forge import Check, CheckState
from parallel_issues.model.job import Ending, MessageOutcome, Role
from parallel_issues.structs import replace

BAD = "bad title"
SEEN = "Seen-by: the hook"


class HouseRules:
    def __init__(self, world, *, may_exist):
        self.world, self.random = world, random.Random(f"house rules {world.seed}")
        self.has_hook, self.checks_titles, self.edits_start_ci, self.wants_drafts = (
            may_exist and self.random.random() < odds for odds in (0.2, 0.15, 0.6, 0.15)
        )
        self._judged = {}  # by pull request and commit: the title that the check saw

    def title(self):
        is_bad = not self.world.is_calm and self.random.random() < 0.3
        return f"{BAD if is_bad else 'good title'} {self.random.random():.4f}"

    def outcome(self, job, outcome):
        if job.message_check and outcome.ending is Ending.DONE:
            message = job.message_check.messages[0]
            found = MessageOutcome(refusal=BAD) if BAD in message else MessageOutcome(passed=f"{message}{SEEN}")
            return replace(outcome, gates=(), message=found)
        if job.role is not Role.BUILD or not outcome.head or not (self.has_hook or self.checks_titles):
            return outcome
        title = self.title()
        refusal = BAD if self.has_hook and BAD in title and self.random.random() < 0.5 else None
        found = MessageOutcome(has_hook=self.has_hook, refusal=refusal)
        return replace(outcome, result=replace(outcome.result, title=title), message=found)

    def checks(self, pull, commit):
        if not self.checks_titles:
            return ()
        title = pull.title if self.edits_start_ci else self._judged.setdefault((pull.number, commit), pull.title)
        return (Check("PR title", CheckState.FAILED if BAD in title else CheckState.PASSED, summary=title),)

    def edit_now_and_then(self, pull):
        if (self.has_hook or self.checks_titles) and not self.world.is_calm and self.random.random() < 0.01:
            pull.title = self.title()
            self.world.say(f"a person calls {pull.number} {pull.title}")

    def landing(self, message):
        assert not self.has_hook or (SEEN in message and BAD not in message), f"a refused message lands: {message}"
