"""Claude Code's PermissionRequest hook.

Claude Code runs it wherever it would have asked a person. The result file is always allowed. Anything else is put
to the approval command, or refused when there is none.
"""

import json
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from parallel_issues.system import process
from parallel_issues.text import printable

_LONGEST_QUESTION = 20_000  # characters; it travels as one argument
# Claude Code's timers count milliseconds in 31 bits, so this, 23 days, is about the longest that a hook can be given.
LONGEST_WAIT = 2_000_000


def decide(request: Mapping[str, Any], result_file: Path, approval_command: Sequence[str]) -> dict[str, str]:
    tool, arguments = request["tool_name"], request["tool_input"]
    if tool in ("Read", "Write", "Edit") and Path(arguments["file_path"]).resolve() == result_file.resolve():
        return {"behavior": "allow"}
    if not approval_command and str(result_file) in arguments.get("command", ""):
        return _refusal("Write the result file with the Write tool instead.")
    if not approval_command:
        return _refusal("This needs a person's approval, and nobody is there. Go on without it, or report blocked.")
    path = str(arguments.get("file_path") or arguments.get("notebook_path") or "")
    # A command is shown whole, since that is what a person approves.
    subject = arguments.get("command") or path.removeprefix(f"{request.get('cwd', '')}/")
    asked = printable(f"{tool}: {subject or json.dumps(arguments, ensure_ascii=False)}")
    if len(asked) > _LONGEST_QUESTION:
        return _refusal("This is too long to show to the person who must approve it. Do it in smaller steps.")
    if process.run([*approval_command, asked], timeout=LONGEST_WAIT, check=False).status:
        return _refusal("The person who was asked said no. Go on without it, or report blocked.")
    return {"behavior": "allow"}


def _refusal(message: str) -> dict[str, str]:
    return {"behavior": "deny", "message": message}


def main(result_file: str, *approval_command: str) -> None:
    decision = decide(json.load(sys.stdin.buffer), Path(result_file), approval_command)
    json.dump({"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": decision}}, sys.stdout)
