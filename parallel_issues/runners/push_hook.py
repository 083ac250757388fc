"""The `pre-push` hook, run as a job in a checkout of the commit that is about to be pushed.

git itself would run it in the user's checkout, on other files, with the token and outside any sandbox.
"""

import os
import re
from itertools import count
from pathlib import Path

from parallel_issues.model.job import Ending, Job, Outcome, Push
from parallel_issues.runners.local import LocalRunner
from parallel_issues.structs import replace
from parallel_issues.system import process
from parallel_issues.system.git_config import UserConfig
from parallel_issues.system.hooks import users_hooks
from parallel_issues.system.remote import Remote
from parallel_issues.text import slug

_ONLY_LFS = re.compile(r"(?:\s*(?:#.*|command -v git-lfs .*|git lfs pre-push \"\$@\")?\n)*")
_MOST_LOSSES = 3


class LocalPushHook:
    def __init__(self, remote: Remote, runner: LocalRunner, *, has_setup: bool) -> None:
        self._remote, self._git, self._runner, self._has_setup = remote, remote.git, runner, has_setup
        self._running: set[str] = set()

    def verdict(self, job: Job, ref: str, old: str | None) -> Outcome | None:
        """Of pushing `job.start` to `ref`. None while the hook runs. A refusal is given once, then it runs anew."""
        stem = f"{job.run}-{slug(job.task)}-push--{job.start[:10]}"
        ids = (f"{stem}-{number}" for number in count(1))
        tries, job_id = next((tries, each) for tries, each in enumerate(ids) if not self._reported_mark(each).exists())
        seen = self._runner.observe(job_id)
        if seen is None:
            if not self._may_exist(job.start):
                return Outcome(Ending.DONE, agent_started=False)
            push = Push(self._remote.name, self._remote.url, ref, old)
            self._runner.start(replace(job, id=job_id, role=None, branch=None, push=push))
        if not isinstance(seen, Outcome):
            self._running.add(job_id)
            self._runner.renew(job_id)
            return None
        self._running.discard(job_id)
        if seen.ending is not Ending.DONE or not all(gate.passed for gate in seen.gates):
            self._reported_mark(job_id).touch()
        was_cut_short = seen.ending in (Ending.LOST, Ending.STOPPED) and tries < _MOST_LOSSES
        return None if was_cut_short else seen

    def close(self) -> None:
        """Stop those whose push is no longer wanted."""
        for job_id in self._running:
            self._runner.stop(job_id)
            while not isinstance(self._runner.observe(job_id), Outcome):
                self._runner.wait(1)
            self._reported_mark(job_id).touch()
        self._running.clear()
        self._runner.close()

    def _reported_mark(self, job_id: str) -> Path:
        return self._runner.log_file(job_id).with_name("told")

    def _may_exist(self, commit: str) -> bool:
        """A job costs a run of `setup`, so none is started for a hook that is known to do nothing."""
        git, config = self._git, UserConfig.read(self._git.root, process.environment())
        if "pre-push" in config.matching(r"hook\..+\.event").values():
            return True
        folder = users_hooks(config, git.common_dir)
        hook = folder / "pre-push"
        if folder.name == "_":  # husky 9 has every hook there, and each starts a script above if there is one
            hook = folder.parent / "pre-push"
            if hook.exists():
                return True
        if os.access(hook, os.X_OK) and not _ONLY_LFS.fullmatch(hook.read_text(errors="replace") + "\n"):
            return True
        committed = [".husky/pre-push"] if self._has_setup else []
        if hook.is_relative_to(git.root) and not hook.is_relative_to(git.common_dir):
            committed.append(str(hook.relative_to(git.root)))
        return bool(committed and git.files(commit, *committed))
