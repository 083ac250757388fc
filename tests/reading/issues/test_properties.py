from hypothesis import given, settings
from hypothesis import strategies as st

from parallel_issues.model.file_tree import Tree
from parallel_issues.model.issue import Ref
from parallel_issues.paths import matches
from parallel_issues.reading.issues.reader import Reader
from parallel_issues.reading.issues.titles import TitleIndex
from parallel_issues.reading.visible import visible

READER = Reader(["lib/a.py", "lib/b c.py", "lib/x/a.py", "README.md"], "town/library")
PIECES = [
    *(
        "\n",
        "\n\n",
        " ",
        "  ",
        "- ",
        "- [ ] ",
        "1. ",
        "## ",
        "> ",
        "|",
        "\n|-|-|\n",
        "```",
        "`",
        "**",
        "~~",
        "---\n",
        ":",
    ),
    *(
        "(",
        ")",
        "[",
        "]",
        "{",
        "}",
        ",",
        ". ",
        "<!--",
        "-->",
        "\\",
        "/",
        "../",
        "*",
        "├── ",
        "→",
        '"',
        "#1",
        "#2-#4",
        "#50",
    ),
    *(
        "depends on ",
        "Blocks",
        "after ",
        "before ",
        "this ",
        "not ",
        "none",
        "and ",
        "Files",
        "edit ",
        "see ",
        "Wave 1",
    ),
    *("lib/", "a.py", "lib/a.py", "b c.py", ".git/", "T-1", "依存", "Priority", "Done when", "new ", "in ", "first"),
]
bodies = st.lists(st.sampled_from(PIECES), max_size=40).map("".join)
thorough = settings(max_examples=300)


def is_inside(path):
    return not path.startswith("/") and {"..", ".git"}.isdisjoint(path.split("/"))


@thorough
@given(bodies | st.text(), bodies)
def test_any_text_gives_a_sound_reading(body, title):
    reading = READER.read(title, body, number=50, labels=[title])
    waits, blocks = ({mention.target for mention in side} for side in (reading.waits_for, reading.blocks))
    assert Ref(50) not in waits | blocks
    assert not waits & blocks
    assert all(map(is_inside, reading.files + reading.patterns))
    assert set(reading.files).isdisjoint([*reading.keep_out, *reading.mentioned])


@thorough
@given(bodies)
def test_line_endings_and_a_byte_order_mark_change_nothing(body):
    assert READER.read("", "\ufeff" + body.replace("\n", "\r\n")) == READER.read("", body)


@thorough
@given(bodies)
def test_nothing_in_a_comment_is_read(body):
    reading = READER.read("", f"<!-- {body.replace('-->', '')} -->")
    assert (reading.body, reading.waits_for, reading.files) == ("", (), ())


@thorough
@given(bodies)
def test_removing_hidden_text_forms_no_new_comment(body):
    assert visible(visible(body)) == visible(body)


@thorough
@given(st.lists(st.integers(51, 10**6), min_size=1, unique=True), st.sampled_from([", ", " and ", "、", " (why), "]))
def test_every_number_of_a_list_is_read(numbers, separator):
    reading = READER.read("", "Depends on " + separator.join(f"#{number}" for number in numbers))
    assert [mention.target.number for mention in reading.waits_for] == numbers


@thorough
@given(st.lists(bodies))
def test_resolve_never_leaves_the_repository(entries):
    claims = READER.resolve(entries)
    assert all(map(is_inside, claims.files | claims.patterns))


@thorough
@given(st.lists(st.sampled_from(["a", "b", "*", "**", "?", "a*", "*b", "*a*"]), min_size=1, max_size=3), st.booleans())
def test_the_index_expands_patterns_as_claims_match_them(names, is_folder):
    paths = ["aa", "ab/a", "a/b", "a/a/ab", "b/a/b/a", "b/ba"]
    pattern = "/".join([*names, "" if is_folder else "*"])
    assert set(Tree(paths).expand(pattern)) == {path for path in paths if matches(pattern, path)}


@thorough
@given(st.text("abc 12-:[]é", max_size=30).filter(lambda title: "b" in title))
def test_a_title_finds_its_task(title):
    assert TitleIndex({"k": title}).find(title) == ("k",)
