import pytest

from parallel_issues.config.settings import Unknown
from parallel_issues.errors import UserError
from parallel_issues.model.task import Kind, Priority
from parallel_issues.planning.owners import ownable
from tests.support.planned import issue, layout, plan_of, task


def skips(plan):
    return {entry.key: entry.reason for entry in plan.skipped}


def test_each_task_is_told_why_it_is_in_its_wave():
    plan = plan_of(issue(1, "a"), issue(2, "a"), issue(3, "b", after=[1]), issue(4))
    assert layout(plan.waves) == "1 4 | 2 3"
    assert "unblock #3" in plan.placement["1"]
    assert plan.placement["2"] == "Follows #1, which also changes a."
    assert plan.placement["3"] == "Waits for #1."
    assert "files are unknown" in plan.placement["4"]


def test_expected_reruns_come_from_the_likelihoods():
    assert plan_of(issue(1, "a"), issue(2, "b")).expected_reruns == 0
    assert plan_of(issue(1, likelihoods={"a": 0.5}), issue(2, likelihoods={"a": 0.4})).expected_reruns == 0.2


def test_unknown_files_run_alone_or_are_skipped_with_their_dependants():
    tasks = issue(1), issue(2, "a", after=[1]), issue(3, "b", after=[2]), issue(4, "c"), issue(5, kind=Kind.RESEARCH)
    assert layout(plan_of(*tasks, unknown=Unknown.ALONE).waves) == "1 | 2 4 5 | 3"
    plan = plan_of(*tasks, unknown=Unknown.SKIP)
    assert layout(plan.waves) == "4 5"
    assert skips(plan) == {"1": "opaque", "2": "dep-blocked", "3": "dep-blocked"}


def test_no_tasks_make_an_empty_plan_and_a_doubled_key_an_error():
    assert plan_of(owned=("CHANGES",)).waves == ()
    with pytest.raises(UserError, match="More than one task has the key #1"):
        plan_of(issue(1), issue(1))


@pytest.mark.parametrize("owned", ["notes/LOG.md", "notes/log.md", "notes", "notes/", "./notes/*.md", "**/LOG.md"])
def test_an_owned_file_leaves_the_builders_and_gets_a_closing_task(owned):
    plan = plan_of(
        issue(1, "a", "notes/LOG.md"), issue(2, "notes/LOG.md"), issue(3, "b", likelihoods={"notes/LOG.md": 0.7}),
        owned=(owned,), unknown=Unknown.SKIP,
    )  # fmt: skip
    assert layout(plan.waves) == "1 3 2 | owned-files"
    assert plan.by_key["owned-files"].claims.covers("notes/LOG.md")
    assert not any(t.claims.covers("notes/LOG.md") or t.likelihoods for t in plan.tasks if not t.closing)


def test_a_pattern_is_given_up_only_when_all_that_it_covers_is_owned():
    plan = plan_of(issue(1, "docs/", "docs/*.md", "docs/**/*.md", "news/a/"), owned=("docs/*.md", "news"))
    assert plan.by_key["1"].patterns == ("docs/", "docs/**/*.md")


def test_take_picks_one_wave_and_accounts_for_the_rest():
    plan = plan_of(
        issue(1, "a"), issue(2, "a", priority=Priority.URGENT), issue(3, "b", after=[1]), issue(4), issue(5, "c"),
        issue(6, "d"), issue(7, "e"), take=3, unknown=Unknown.SKIP,
    )  # fmt: skip
    assert layout(plan.waves) == "2 5 6"
    assert skips(plan) == {"1": "file-conflict", "3": "dep-blocked", "4": "opaque"}
    assert plan.warnings == ("Also ready, but beyond --take 3: #7.",)
    assert "urgent priority" in plan.placement["2"]


def test_take_prefers_two_narrow_tasks_to_one_that_rules_out_both():
    assert layout(plan_of(issue(1, "src/"), issue(2, "src/a"), issue(3, "src/b"), take=3).waves) == "2 3"


def test_an_owner_is_suggested_only_for_a_log_whose_owning_pays():
    tasks = [task(key, f"{key}.py", "CHANGES") for key in range(8)]
    (hint,) = plan_of(*tasks, hubs={"CHANGES": 0.83}).owner_hints
    assert (hint.path, hint.share, hint.waves_saved) == ("CHANGES", 0.83, 5)
    assert not plan_of(*tasks[:2], hubs={"CHANGES": 0.83}).owner_hints
    assert not plan_of(*tasks, hubs={"CHANGES": 0.83}, owned=("CHANGES",)).owner_hints
    assert not plan_of(*(task(key, "cli.py") for key in range(8)), hubs={"cli.py": 0.9}).owner_hints


def test_logs_can_be_owned_and_code_cannot():
    assert all(map(ownable, ["CHANGES", "docs/Changelog.md", "doc/whatsnew/3.1.rst", "RELEASE_NOTES.txt", "AUTHORS"]))
    assert not any(map(ownable, ["src/history.py", "package-lock.json", "newsletter.md", "requirements.txt"]))
