"""`init`, `doctor`, `clean` and `worker`: the commands that are about a checkout, and not about one run."""

import time
from pathlib import Path
from typing import Annotated

from rich.text import Text

from parallel_issues.cli import options as o
from parallel_issues.cli.terminal import Terminal
from parallel_issues.config.values import parse_duration
from parallel_issues.errors import INTERRUPTED, USAGE, UserError
from parallel_issues.runs import jobs, query
from parallel_issues.system.git import Git
from parallel_issues.text import printable


def init() -> None:
    """Write a starter .parallel-issues.toml, with the commands that this project seems to use."""
    from parallel_issues.runs.init import write_starter

    path, text = write_starter(Git.find(Path.cwd()))
    print(printable(f"Wrote {path}:\n\n{text}\nThe commands are guesses and have not been run. Look them over."))


def doctor(
    repo: o.Repo = None,
    land: o.Landing = None,
    push_to: o.PushTo = None,
    agent: o.Agent = None,
    agent_command: o.AgentCommand = None,
    sandbox: o.Sandbox = False,
    temporal: Annotated[o.Text, o.option("--temporal", "HOST:PORT", "Check a cluster and its workers.")] = None,
    insecure: o.Insecure = False,
    json: o.Json = False,
) -> int:
    """Check git, tmux, the agent, the sandbox, the stored runs, the token and push rights."""
    from parallel_issues.runs.preflight import OK, PROBLEM, WARNING, diagnose

    terminal = Terminal(json)
    flags = o.given(repo=repo, land=land, agent=agent, agent_command=agent_command, sandbox=sandbox)
    flags |= o.given(push_to=push_to, temporal=temporal, temporal_insecure=insecure)
    diagnoses = list(diagnose(*query.open_repository(terminal.warn), flags))
    styles = {OK: "green", WARNING: "yellow", PROBLEM: "bold red"}
    for each in diagnoses:
        line = Text.assemble((f"{each.level:<9}", styles[each.level]), (f"{each.subject:<10}", "bold"))
        terminal.console.print(line.append(printable(each.text)), soft_wrap=True)
    terminal.print_json({"schema": 1, "checks": diagnoses})
    return USAGE if any(each.level is PROBLEM for each in diagnoses) else 0


def clean(
    run: Annotated[o.Text, o.argument("RUN", "A whole id: only that run, whatever its age.", o.run_ids)] = None,
    older_than: Annotated[str, o.option("--older-than", "TIME", "Runs that ended this long ago (30d).")] = "30d",
    dry_run: Annotated[bool, o.switch("--dry-run", "Only say what would go.")] = False,
) -> None:
    """Remove old runs. Unfinished runs and work that has not landed stay."""
    from parallel_issues.runs.clean import Cleaner

    terminal = Terminal()
    git, store = query.open_repository(terminal.warn)
    cleaner = Cleaner(git, store, terminal.warn, dry_run)
    seconds = parse_duration(older_than, "--older-than")
    if run is None:
        terminal.say("\n".join(cleaner.older_than(seconds)) or f"No run ended more than {older_than} ago.")
    elif run in store.ids():
        terminal.say(cleaner.remove(run))
    else:  # not by a part of its id, or `clean 7d` could remove a run
        raise UserError(f"There is no run {run!r}. Give a whole id from `parallel-issues list`, or --older-than TIME.")


def worker(
    temporal: Annotated[o.Text, o.option("--temporal", "HOST:PORT", "The server (TEMPORAL_ADDRESS).")] = None,
    name: Annotated[o.Text, o.option("--name", "NAME", "As `status` shows it (this machine's name).")] = None,
    panes: Annotated[o.Text, o.option("--panes", "N", "Agents at a time on this machine (4).")] = None,
    ssh: Annotated[o.Text, o.option("--ssh", "USER@HOST", "How `attach` reaches this machine.")] = None,
    sandbox: Annotated[bool, o.switch("--sandbox", "Confine every job, even if its run does not ask.")] = False,
    insecure: o.Insecure = False,
) -> int:
    """Run this repository's jobs for a Temporal cluster. Ctrl-C drains."""
    jobs.require_cluster_extra()
    from parallel_issues.runs.worker import serve

    terminal = Terminal()

    def say(text: str) -> None:
        terminal.say(f"{time.strftime('%H:%M:%S')} {text}")

    flags = o.given(temporal=temporal, panes=panes, sandbox=sandbox, temporal_insecure=insecure)
    return 0 if serve(Git.find(Path.cwd()), flags, name, ssh, say, terminal.warn) else INTERRUPTED
