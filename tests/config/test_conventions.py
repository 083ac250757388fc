import pytest

from parallel_issues.config.conventions import branch_folder, find_template, wants_signoff
from parallel_issues.config.file import FILE_NAME, load_settings
from parallel_issues.config.settings import PullSettings
from parallel_issues.errors import UserError


@pytest.mark.parametrize(
    ("files", "found"),
    [
        (["docs/pull_request_template.md", "PULL_REQUEST_TEMPLATE", ".github/Pull_Request_Template.txt"], 2),
        (["docs/pull_request_template.md", ".github/PULL_REQUEST_TEMPLATE/a.md"], 0),
        ([".github/PULL_REQUEST_TEMPLATE/a.md"], 0),
        ([".github/PULL_REQUEST_TEMPLATE/a.md", ".github/PULL_REQUEST_TEMPLATE/default.md"], 1),
        ([".github/PULL_REQUEST_TEMPLATE/a.md", ".github/PULL_REQUEST_TEMPLATE/b.md"], None),
        (["vendor/lib/.github/pull_request_template.md"], None),
    ],
)
def test_the_template_is_found_where_github_looks(files, found):
    assert find_template(files) == (None if found is None else files[found])


def test_a_signoff_is_wanted_where_people_give_one_or_the_guide_asks():
    signed = "x\n\nSigned-off-by: "
    assert wants_signoff([f"{signed}Ann", f"{signed}Bob", "x"], "")
    assert wants_signoff([], "Use `git commit -s`.")
    assert not wants_signoff([f"{signed}dependabot[bot]"] * 5 + ["x"], "We do not need a Signed-off-by line.")


def test_a_folder_of_branches_counts_only_if_it_is_for_everyone():
    assert branch_folder(["main", "feature/a", "dependabot/x"], ["Merge pull request #1 from a/fix/b"], "") == "feature"
    assert branch_folder([], [], "`git switch -c topic/my-change`") == "topic"
    assert branch_folder(["ann/a", "ann/b", "bob/c"], [], "`git checkout -b your-name/change`") is None
    assert branch_folder(["a", "b", "feature/c"], [], "") is None


def load(folder, text, **flags):
    (folder / FILE_NAME).write_text(text)
    return load_settings(folder, flags)


def test_the_table_is_read_and_leaves_the_names_of_gates_free(tmp_path):
    text = "[check]\nsignoff = 'x'\n[pr]\nDraft = true\nlabels = 'a b'\nreviewers = ['@ann', '@acme/core']"
    settings = load(tmp_path, text + "\ntemplate = false")
    assert (settings.draft, settings.pr) == (True, PullSettings(("a b",), ("ann", "acme/core"), (), False))
    assert [gate.name for gate in settings.check] == ["signoff"]
    assert load(tmp_path, "[pr]\ndraft = false", draft=True).draft


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("branch_name = 'f/{issue}'", "Only {key}, {slug} and {run}"),
        ("branch_name = 'f/{run}'", "the same for every task"),
        ("branch_name = 'my work/{key}'", "git does not take"),
        ("branch_name = '{key}.lock'", "git does not take"),
        ("[pr]\nreviewers = 'ann, bob'", "each item is a login, or a team"),
        ("[pr]\nassignees = ['acme/core']", "each item is a login"),
        ("[pr]\nlabel = ['a']", "Did you mean `labels`"),
        ("[pr]\ntemplate = '../a.md'", "inside the repository"),
        ("labels = ['a']", "Put it under `.pr.`"),
        ("draft = true\n[pr]\ndraft = false", "disagree"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, complaint):
    with pytest.raises(UserError, match=complaint):
        load(tmp_path, text)
