from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest

from parallel_issues.errors import UserError
from parallel_issues.system.documents import append_results, create_document, rewrite_document

NOW = datetime(2027, 1, 5, 9, 7)
STEM = "docs/plans/2027-01-05-parallel-issues-0907"


def test_plans_of_the_same_minute_never_share_a_file(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        paths = list(pool.map(lambda text: create_document(tmp_path, text, NOW), "abcd"))
    assert set(paths) == {f"{STEM}{suffix}.md" for suffix in ("", "-2", "-3", "-4")}
    assert [(tmp_path / path).read_text() for path in paths] == list("abcd")


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_later_results_replace_only_the_earlier_ones(tmp_path, encoding, newline):
    path = create_document(tmp_path, "", NOW)
    file = tmp_path / path
    file.write_text("# Plan é\n", encoding, newline=newline)
    append_results(tmp_path, path, "first\n\n## A heading of its own")
    file.write_text(file.read_text(encoding) + "\nMy note\n", encoding, newline=newline)
    append_results(tmp_path, path, "second \\1")
    once = file.read_bytes()
    append_results(tmp_path, path, "second \\1")

    assert file.read_bytes() == once
    expected = "# Plan é\n\n## Execution Results\n\nsecond \\1\n\n<!-- end of execution results -->\n\nMy note\n"
    assert once.decode(encoding) == expected.replace("\n", newline)


def test_a_document_in_a_legacy_code_page_is_refused_and_left_as_it_is(tmp_path):
    path = create_document(tmp_path, "", NOW)
    (tmp_path / path).write_bytes(b"# Plan\ncaf\xe9\n")
    with pytest.raises(UserError, match=r"line 2 is not valid UTF-8\. Save it as UTF-8"):
        append_results(tmp_path, path, "results")
    assert (tmp_path / path).read_bytes() == b"# Plan\ncaf\xe9\n"


def test_without_the_end_mark_results_stop_at_the_next_section(tmp_path):
    path = create_document(tmp_path, "## Execution Results\n\n### Old\n\n## Mine\n", NOW)
    append_results(tmp_path, path, "new")
    text = (tmp_path / path).read_text()
    assert "Old" not in text
    assert text.endswith("## Mine\n")


def test_a_deleted_document_comes_back(tmp_path):
    append_results(tmp_path, f"{STEM}.md", "results")
    assert "## Execution Results\n\nresults" in (tmp_path / f"{STEM}.md").read_text()


@pytest.mark.parametrize("write", [append_results, rewrite_document])
@pytest.mark.parametrize(
    "path", ["README.md", "docs/plans/../../README.md", "docs/plans/link.md", "", "docs/plans/a.py"]
)
def test_nothing_outside_the_folder_is_written(tmp_path, write, path):
    create_document(tmp_path, "", NOW)
    (tmp_path / "README.md").write_text("mine")
    (tmp_path / "docs/plans/link.md").symlink_to("../../README.md")
    with pytest.raises(UserError, match="not a Markdown file in docs/plans"):
        write(tmp_path, path, "x")
    assert (tmp_path / "README.md").read_text() == "mine"


def test_a_file_in_place_of_the_folder_is_explained(tmp_path):
    (tmp_path / "docs").write_text("")
    with pytest.raises(UserError, match=r"Make docs/plans/ a folder.*`plan_dir`"):
        create_document(tmp_path, "", NOW)


def test_another_folder_may_lie_outside_the_checkout(tmp_path):
    checkout, folder = tmp_path / "shop", str(tmp_path / "plans")
    path = create_document(checkout, "# Plan\n", datetime(2027, 1, 5, 9, 7), folder)
    append_results(checkout, path, "results", folder)
    assert [file.name for file in tmp_path.iterdir()] == ["plans"]
    assert "results" in (checkout / path).read_text()
