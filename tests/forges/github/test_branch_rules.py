import pytest

from parallel_issues.model.forge import NameRule


@pytest.mark.parametrize(
    ("rule", "is_refused"),
    [
        (NameRule("starts_with", "feature/"), False),
        (NameRule("starts_with", "fix/"), True),
        (NameRule("ends_with", "hats", negate=True), True),
        (NameRule("contains", "7."), True),
        (NameRule("regex", r"^(feature|fix)/\d+-"), False),
        (NameRule("regex", r"^fix/"), True),
        (NameRule("regex", r"^[[:alpha:]]+/"), False),
        (NameRule("regex", r"\pL"), False),
    ],
)
def test_a_name_is_held_to_a_pattern_that_can_be_understood(github, tracker, rule, is_refused):
    parameters = {"operator": rule.operator, "pattern": rule.pattern, "negate": rule.negate}
    github.naming = lambda branch: [{"type": "branch_name_pattern", "parameters": parameters}]
    assert tracker.name_rule("feature/7-hats") == (rule if is_refused else None)


def test_a_rule_that_cannot_be_read_or_may_be_bypassed_refuses_nothing(github, tracker):
    github.naming = lambda branch: [{"type": "creation", "ruleset_id": 1}]
    assert tracker.name_rule("work") == NameRule()
    github.free_plan = True
    assert tracker.name_rule("work") is None
    github.free_plan = False
    github.add_person("maintainer", "admin")
    assert tracker.name_rule("work") is None
