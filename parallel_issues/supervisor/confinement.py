"""A job under --sandbox: its home, the sandbox that its programs run in, and the hosts that they were refused."""

import os
import shlex
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

from parallel_issues.agents.base import INBOX
from parallel_issues.agents.registry import agent_for
from parallel_issues.agents.result import OUTBOX
from parallel_issues.config.settings import Settings
from parallel_issues.errors import UserError
from parallel_issues.model.job import Outcome
from parallel_issues.model.notices import Notice, NoticeKind
from parallel_issues.structs import Struct, replace
from parallel_issues.supervisor import records
from parallel_issues.supervisor.records import JobRecord, homes_folder
from parallel_issues.supervisor.sandbox_policy import JobPlaces, environment_in, named_paths, policy_for, users_home
from parallel_issues.supervisor.workspace import Workspace
from parallel_issues.system.files import remove_tree
from parallel_issues.system.git import config_variables
from parallel_issues.system.git_config import UserConfig, config_text
from parallel_issues.system.hooks import users_hooks
from parallel_issues.system.process import Completed
from parallel_issues.system.sandbox import git_drivers
from parallel_issues.system.sandbox.programs import found_in
from parallel_issues.system.sandbox.running import ConfinedChild, Sandbox, wrapper_command

_MOST_REFUSALS = 20
_UNSIGNED = {"commit.gpgSign": "false", "tag.gpgSign": "false", "tag.forceSignAnnotated": "false"}
# For repositories other than the job's, which has its own copy of the user's settings.
_GLOBAL_GIT_SETTINGS = r"user\.(name|email)|init\.defaultbranch|filter\.lfs\..*"


class _Refused(Struct, frozen=True):
    hosts: tuple[str, ...] = ()


def confine(space: Workspace, record: JobRecord, settings: Settings) -> "Confinement | None":
    """If the job is to be confined. The caller holds the worktree's lock."""
    if not (settings.sandbox or record.job.sandbox):
        return None
    confinement = Confinement(space, record, settings)
    confinement.prepare()
    return confinement


class Confinement:
    """Making one confines all that the workspace runs from then on. If the sandbox cannot start, nothing runs."""

    def __init__(self, space: Workspace, record: JobRecord, settings: Settings) -> None:
        self._space = space
        self._steps = space.steps
        self._env = env = space.tree.own_env
        self._sandbox: Sandbox | None = None
        self._mounted: list[int] = []
        config, folder = space.config, space.steps.console.folder
        self._refused = records.read(folder.refused, _Refused) or _Refused()  # a dead supervisor's too
        self._refusing = threading.Lock()
        agent = None
        with suppress(UserError):  # whoever starts the agent says so
            agent = agent_for(record.job.agent, settings.agents) if record.job.role else None
        places = self._places(config)
        if agent:
            command = found_in(config.checkout, (*agent.command, *agent.settings.args), self._is_committed)
            places = replace(places, commands=(*places.commands, command))
        self.home = places.home
        policy = policy_for(settings, agent, config.checkout, env, places)
        git_settings = {".gitconfig": config_text(config.matching(_GLOBAL_GIT_SETTINGS).items())}
        self._policy = replace(policy, home_files={**git_settings, **policy.home_files})
        self._to_make = [*named_paths(settings.sandbox_write, config.checkout, env), folder.questions]
        self._to_make += [folder.path / INBOX, folder.path / OUTBOX]
        self._wrapper = folder.path / "confine"
        # git is looked up from the worktree, where a relative entry would find the agent's file.
        path = os.pathsep.join(entry for entry in env.get("PATH", os.defpath).split(os.pathsep) if entry[:1] == "/")
        outside = {**env, "PATH": path, **config_variables(env, git_drivers.confined(config, self._wrapper))}
        anchored = git_drivers.with_signers_anchored(config)
        space.tree = replace(space.tree, user_env=outside, user_config=anchored, run_confined=self.run)
        space.steps.confinement = self

    def prepare(self) -> None:
        """Make the folders, and the script that confines git's filters. It needs no worktree yet."""
        self.home.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        remove_tree(self._policy.temporary)
        for path in (self.home, self._policy.temporary, *self._to_make):
            if not os.path.lexists(path):
                path.mkdir(parents=True)
        if git_drivers.drivers(self._space.config):
            unset = [word for name in ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE") for word in ("-u", name)]
            count = f"GIT_CONFIG_COUNT={self._env.get('GIT_CONFIG_COUNT') or 0}"
            words = [*wrapper_command(self._policy, self._env), *unset, count]
            self._wrapper.write_bytes(os.fsencode(f'#!/bin/sh\nexec {shlex.join(words)} "$@"\n'))
            self._wrapper.chmod(0o700)

    def open(self) -> Sandbox:
        """Starts it anew if it has died, or if the worktree has been made again since."""
        folders = [path.stat().st_ino for path in self._space.git_writes if path.exists()]
        if not (self._sandbox and self._sandbox.is_alive and folders == self._mounted):
            self._close()
            self.prepare()
            self._sandbox, self._mounted = Sandbox(self._policy, self._env, self._note_refusal), folders
            self._steps.processes.exempt = self._sandbox.own_pids
        return self._sandbox

    def spawn(self, argv: Sequence[str], cwd: Path, env: Mapping[str, str], stdin: IO[bytes]) -> ConfinedChild:
        return self.open().spawn(argv, cwd, self._inside(env), stdin)

    def run(self, argv: Sequence[str], cwd: Path, env: Mapping[str, str], stdin: bytes, timeout: float) -> Completed:
        return self.open().run(argv, cwd, self._inside(env), stdin, timeout)

    def finish(self, outcome: Outcome) -> Outcome:
        """Only a builder's home stays, for its next attempt. What a check passes with must not come from there."""
        self._close()
        with suppress(OSError):
            remove_tree(self._policy.temporary)
            if not self._space.branch:
                remove_tree(self.home)
        notices = (Notice(NoticeKind.HOST_REFUSED, (host,)) for host in self._refused.hosts)
        return replace(outcome, notices=(*outcome.notices, *notices))

    def _is_committed(self, name: str) -> bool:
        found = self._space.repository.run("cat-file", "-e", f"{self._space.start}:./{name}", check=False)
        return not found.status

    def _close(self) -> None:
        if self._sandbox:
            self._sandbox.close()
        self._sandbox, self._steps.processes.exempt = None, set()

    def _inside(self, env: Mapping[str, str]) -> dict[str, str]:
        """The signing key is out of reach, so commits are signed afterwards."""
        folder = self._steps.console.folder
        result = {"PARALLEL_ISSUES_RESULT": str(folder.path / OUTBOX / folder.result.name)}
        return environment_in(self._policy, env) | config_variables(env, _UNSIGNED) | result

    def _note_refusal(self, host: str) -> None:
        with self._refusing:
            if host in self._refused.hosts or len(self._refused.hosts) >= _MOST_REFUSALS:
                return
            self._refused = _Refused((*self._refused.hosts, host))
            with suppress(OSError):
                records.write(self._steps.console.folder.refused, self._refused)
            self._steps.console.say(f'The sandbox refused {host}. To allow it, add "{host}" to `sandbox_hosts`.')

    def _places(self, config: UserConfig) -> JobPlaces:
        space, folder = self._space, self._steps.console.folder
        root, shared = space.tree.root, space.tree.shared
        homes = homes_folder(root.parent)
        defaults = Path(self._env.get("XDG_CONFIG_HOME") or users_home(self._env) / ".config", "git")
        programs = [(str(hook),) for hook in users_hooks(config, shared).glob("*") if hook.suffix != ".sample"]
        tmux_socket = os.environ.get("TMUX", "").rsplit(",", 2)[0]
        return JobPlaces(
            homes / root.name,
            homes / f"{root.name}.tmp",
            readable=(folder.path / INBOX, folder.questions, space.private.path.parent, *space.git_reads),
            writable=(*space.git_writes, folder.path / OUTBOX),
            hidden=(shared, *root.parents[:3], *([Path(tmux_socket)] if tmux_socket else ())),
            linked=(defaults / "ignore", defaults / "attributes", *filter(Path.is_file, space.git_reads)),
            commands=(*programs, *(("sh", "-c", command) for command in git_drivers.drivers(config).values())),
        )
