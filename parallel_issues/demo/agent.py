"""The demo's agent. It has no model: it makes the edits that the sample holds for its task, pausing between steps."""

import json
import os
import sys
import time
import unittest
from pathlib import Path

from parallel_issues.demo.project import Edit, load_sample


def main(pause: float) -> None:
    def step(text: str) -> None:
        print(f"scripted: {text}", flush=True)
        time.sleep(pause)

    sys.stdin.read()
    key = os.environ["PARALLEL_ISSUES_TASK"]
    issue = next((issue for issue in load_sample().issues if str(issue.number) == key), None)
    if issue is None or os.environ["PARALLEL_ISSUES_ROLE"] != "build":
        _report("blocked", "The scripted agent can only build the sample's issues. Give --agent claude for more.")
        return
    step("no model, only prepared edits")
    step(f"reading #{key}")
    for edit in issue.edits:
        step(f"{'editing' if Path(edit.file).exists() else 'writing'} {edit.file}")
        if not _apply(edit):
            _report("blocked", f"{edit.file} is not as the script expects. Give --agent claude to work on it.")
            return
    step("running the tests")
    tested = unittest.TestResult()
    unittest.defaultTestLoader.discover(".").run(tested)
    step(verdict := f"{tested.testsRun} tests run, {len(tested.errors) + len(tested.failures)} failed")
    _report(*(("done", issue.summary) if tested.wasSuccessful() else ("blocked", verdict)))


def _apply(edit: Edit) -> bool:
    path = Path(edit.file)
    text = path.read_text(encoding="utf-8") if path.exists() else ""
    if edit.new in text:  # a retry goes on from its earlier work
        return True
    if edit.old and edit.old not in text:
        return False
    path.write_text(text.replace(edit.old, edit.new) if edit.old else text + edit.new, encoding="utf-8")
    return True


def _report(status: str, summary: str) -> None:
    result = {"status": status, "summary": summary, "cost_usd": 0}
    Path(os.environ["PARALLEL_ISSUES_RESULT"]).write_text(json.dumps(result))


if __name__ == "__main__":
    main(float(sys.argv[1]))
