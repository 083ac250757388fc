"""Rules for the source as a whole that no linter holds."""

import ast
from collections import Counter
from pathlib import Path

SOURCE = Path(__file__).parents[1] / "parallel_issues"
NODES = [
    (file.relative_to(SOURCE), node) for file in SOURCE.rglob("*.py") for node in ast.walk(ast.parse(file.read_text()))
]


def test_each_class_name_has_one_meaning():
    names = Counter(node.name.lstrip("_") for _, node in NODES if isinstance(node, ast.ClassDef))

    assert [name for name, count in names.items() if count > 1] == []


def test_only_the_engines_context_saves_a_task_and_only_the_lifecycle_makes_one():
    calls = [(file, ast.unparse(node.func).rpartition(".")[2]) for file, node in NODES if isinstance(node, ast.Call)]

    assert {str(file) for file, name in calls if name == "save_task"} == {"engine/context.py", "system/store.py"}
    assert {file.parts[0] for file, name in calls if name == "TaskState"} == {"lifecycle"}
