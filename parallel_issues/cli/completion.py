"""Tab in bash, zsh and fish. Each script asks `parallel-issues --complete WORDS`, and offers files if it gets nothing.

Typer's own completion knows nothing of a command that may be left out, as `run` may.
"""

import os
import shlex
from collections.abc import Callable, Sequence
from pathlib import Path

from typer.core import TyperCommand

from parallel_issues.agents.registry import BUILT_IN
from parallel_issues.cli.help import OWN_OPTIONS, PROGRAM, options, summary
from parallel_issues.config.settings import Unknown
from parallel_issues.errors import UserError

_SCRIPTS = {
    "bash": r"""
_parallel_issues() {
    local IFS=$'\n'
    COMPREPLY=($(parallel-issues --complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null | cut -f1))
}
complete -o default -F _parallel_issues parallel-issues
""",
    "zsh": r"""
_parallel_issues() {
    local -a found
    found=(${(f)"$(parallel-issues --complete "${(@)words[2,CURRENT]}" 2>/dev/null | tr '\t' :)"})
    if (( $#found )); then _describe parallel-issues found; else _files; fi
}
(( $+functions[compdef] )) || { autoload -Uz compinit && compinit -i }
compdef _parallel_issues parallel-issues
""",
    "fish": r"""
function __parallel_issues
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    set -l found (parallel-issues --complete $words[2..] "$current" 2>/dev/null)
    if set -q found[1]
        printf '%s\n' $found
    else
        __fish_complete_path "$current"
    end
end
complete -c parallel-issues -f -a '(__parallel_issues)'
""",
}
_VALUES: dict[str, Sequence[str]] = {
    "--agent": tuple(BUILT_IN), "--reviewer": tuple(BUILT_IN), "--unknown": tuple(Unknown),
    "--install-completion": tuple(_SCRIPTS), "--show-completion": tuple(_SCRIPTS),
}  # fmt: skip


def script(named: Sequence[str]) -> str:
    return _SCRIPTS[_shell(named)].strip()


def install(named: Sequence[str]) -> str:
    from platformdirs import user_data_path

    shell, home = _shell(named), Path.home()
    startup = {"bash": home / ".bashrc", "zsh": Path(os.environ.get("ZDOTDIR") or home, ".zshrc")}.get(shell)
    fish = Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config", f"fish/completions/{PROGRAM}.fish")
    file = user_data_path(PROGRAM) / f"completion.{shell}" if startup else fish
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(_SCRIPTS[shell].lstrip())
    if startup:
        line = os.fsencode(f"[ ! -f {shlex.quote(str(file))} ] || . {shlex.quote(str(file))}")
        if not startup.exists() or line not in startup.read_bytes():
            with startup.open("ab") as settings:
                settings.write(b"\n" + line + b"\n")
    return f"Wrote {file}{f', which {startup} loads' if startup else ''}. Tab works in the next {shell} that you open."


def complete(words: Sequence[str], commands: Sequence[str], load: Callable[[str], TyperCommand]) -> str:
    """A line for each way to finish the last word, with its meaning after a tab."""
    *before, last = words
    known = options(load(before[0] if before and before[0] in commands else "run"))
    flags = [(flag, option.help or "") for option in known for flag in option.opts]
    takes = {flag: option.metavar for option in known for flag in option.opts if option.metavar}
    if before and (before[-1] in takes or before[-1] in _VALUES):
        metavar = takes.get(before[-1], "")
        values = _VALUES.get(before[-1]) or (metavar.split("|") if metavar.islower() else ())
        found = [(str(value), "") for value in values]
    elif last.startswith("-"):
        found = [*flags, *(OWN_OPTIONS[:1] if before else OWN_OPTIONS)]
    else:
        found = [] if before else [(name, summary(load(name))) for name in commands if name.startswith(last)]
    return "".join(f"{word}\t{text}".rstrip() + "\n" for word, text in found if word.startswith(last))


def _shell(named: Sequence[str]) -> str:
    shell = Path(named[0] if named else os.environ.get("SHELL", "")).name.lower()
    if shell not in _SCRIPTS:
        raise UserError(f"Completion is for bash, zsh and fish. Name one, as in `{PROGRAM} --install-completion zsh`.")
    return shell
