from pathlib import Path

import pytest

from parallel_issues.errors import UserError
from parallel_issues.model.issue import Comment, Ref
from parallel_issues.model.task import Complexity, Evidence, Priority
from parallel_issues.paths import Claims
from parallel_issues.reading.issues.reader import Reader
from parallel_issues.reading.issues.result import Mention

TREE = (Path(__file__).parent / "cases" / "tree.txt").read_text().splitlines()
READER = Reader(TREE, "town/library")


def read(body, title="Some work", **options):
    return READER.read(title, body, number=50, **options)


def waits(body, **options):
    return [mention.target for mention in read(body, **options).waits_for]


def between(body):
    return {tuple(getattr(end, "number", end) for end in (edge.waiter, edge.target)) for edge in read(body).between}


def test_evidence_has_the_lines_of_the_original():
    reading = read("<!-- one\r\ntwo -->\r\nBlocked by #4\r\n\r\nEdit lib/loans.py")
    assert reading.waits_for == (Mention(Ref(4), 3, "Blocked by #4"),)
    assert reading.file_evidence == (Evidence("lib/loans.py", "Edit lib/loans.py", 5),)
    assert "two" not in reading.body


def test_the_title_counts_and_a_body_can_be_missing():
    reading = read(None, "Fix fines.py (blocked by #4)")
    assert (reading.files, reading.waits_for[0].target, reading.waits_for[0].line) == (("lib/fines.py",), Ref(4), None)


def test_other_repositories_keep_their_name():
    assert waits("Needs Town/Library#1, city/library#2, museum#3") == [
        Ref(1),
        Ref(2, "city/library"),
        Ref(3, "town/museum"),
    ]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("**Depends:** wish-21, wish-22", ["wish-21", "wish-22"]),
        ("- **Depends On**: FEAT-9 (for the docs), FEAT-10 (for the hook)", ["FEAT-9", "FEAT-10"]),
        ("**Dependencies:** `add-holds`, `send-notices`", ["add-holds", "send-notices"]),
        ("**Dependencies:** 001-setup.md", ["001-setup.md"]),
        ("**Dependencies:** None", []),
        ("- **Depends On**: FEAT-9 (types); can be built alone otherwise", ["FEAT-9"]),
        ("---\ndepends_on: [add-holds, 'T3', 007]\n---\n", ["add-holds", "T3", "007"]),
        ("---\ndependencies: []\n---\n", []),
        ("This depends on M3-03 and M3-04.", ["M3-03", "M3-04"]),
        ("Blocked by **Add the holds table**, sadly.", ["Add the holds table"]),
        ("## Blocked by\n- **Holds table** - we read it\n- Send notices (soon)", ["Holds table", "Send notices"]),
        ("Depends on: #4, M3-03", [Ref(4), "M3-03"]),
        ("## Dependencies\n- Python 3.12\n- httpx>=0.27", []),
        ("This does not depend on M3-03.", []),
        ("It requires UTF-8 and SHA-256.", []),
        ("New tests needed for:\n- empty shelves", []),
    ],
)
def test_dependencies_by_name(body, expected):
    assert waits(body) == expected


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("Note that #8 depends on #7.", {(8, 7)}),
        ("#6 must land before #7.", {(7, 6)}),
        ("Order: #1 → #2 -> #3", {(2, 1), (3, 2)}),
        ("- [ ] #1\n- [ ] #2 (after #1)\n- [ ] #3 - depends on #1, #2", {(2, 1), (3, 1), (3, 2)}),
        ("- [ ] #1\n- [ ] #2\n  - Depends on: #1", {(2, 1)}),
        ("| Issue | Depends on |\n|-|-|\n| #1 | - |\n| #2 | #1 |", {(2, 1)}),
        ("| Id | Depends |\n|-|-|\n| T1 | none |\n| T2 | T1 |", {("T2", "T1")}),
        ("| Wave | Issues |\n|-|-|\n| 1 | #1, #2 |\n| 2 | #3 |", {(3, 1), (3, 2)}),
        ("### Wave 1\n- #1\n### Wave 2\n- #2\n- #3", {(2, 1), (3, 1)}),
        ("Wave 1: #1\nWave 2: #2, #3", {(2, 1), (3, 1)}),
        ("Do these in order:\n1. #3\n2. #1\n3. #2", {(1, 3), (2, 1)}),
        ("## Tasks (in order)\n- [ ] #3\n- [ ] #1", {(1, 3)}),
        ("In order to ship we have:\n- [ ] #3\n- [ ] #1", set()),
        ("The rows are printed in order.\n\n## Tasks\n- [ ] #3\n- [ ] #1", set()),
    ],
)
def test_order_between_other_issues(body, expected):
    assert between(body) == expected
    assert waits(body) == []


@pytest.mark.parametrize("body", ["Parent: #1", "Part of #1.", "## Epic\n#1", "親Issue: #1", "---\nparent: 1\n---\n"])
def test_a_parent_groups_and_never_blocks(body):
    assert (read(body).parent, waits(body)) == (Ref(1), [])


@pytest.mark.parametrize(
    ("body", "children", "is_epic"),
    [
        ("Holds.\n\n- [ ] #3\n- [ ] #2 notices\n- [ ] Show the queue (#4)", [3, 2, 4], True),
        ("## Sub-issues\n- [x] #1\n- #2\n- #3", [1, 2, 3], True),
        ("## Tasks\n- [x] #1\n- [ ] #2\n- [ ] #3", [2, 3], True),
        ("Edit lib/loans.py.\n\n- [ ] #2\n- [ ] #3", [2, 3], False),
        ("## Prerequisites\n- [ ] #2\n- [ ] #3", [], False),
        ("## Related\n- [ ] #2\n- [ ] #3", [], False),
        ("- [x] #2\n- [x] #3", [], False),
        ("Earlier tries:\n- #2 was too slow\n- #3 leaked", [], False),
    ],
)
def test_task_lists(body, children, is_epic):
    reading = read(body)
    assert ([ref.number for ref in reading.children], reading.is_epic) == (children, is_epic)


def test_epics_by_label_or_title():
    assert read("", labels=["type: Epic"]).is_epic
    titles = ("[EPIC] Holds", "Epic 2: Holds", "[Epic 2] Add a field", "Fix the epic filter")
    assert [read("", title).is_epic for title in titles] == [True, True, False, False]


def test_labels_that_keep_agents_off():
    assert read("", labels=["bug", "status: Needs-Triage"]).not_for_agents == "status: Needs-Triage"
    assert read("", labels=["unblocked", "epic:holds"]).not_for_agents is None


@pytest.mark.parametrize(
    ("label", "expected"),
    [
        ("P0", Priority.URGENT),
        ("priority:must", Priority.URGENT),
        ("priority: P1", Priority.HIGH),
        ("🔴 high priority", Priority.HIGH),
        ("Priority/P2", Priority.MEDIUM),
        ("priority:should", Priority.MEDIUM),
        ("priority.low", Priority.LOW),
        ("priority:could", Priority.LOW),
        ("effort: high", Priority.NONE),
        ("p2p", Priority.NONE),
    ],
)
def test_priority_labels(label, expected):
    assert read("", labels=[label]).priority is expected


def test_priority_in_the_title_or_a_field():
    assert read("**Priority:** low", "[P1] Holds").priority is Priority.HIGH
    assert read("**Size:** S · **Priority:** P3 - cosmetic").priority is Priority.LOW
    assert read("### Priority\n\nHigh").priority is Priority.HIGH
    assert read("Sort the queue by priority, high first.").priority is Priority.NONE


def test_complexity():
    def files(count):
        return "Files: " + ", ".join(f"lib/m{n}.py" for n in range(count))

    code = "\n\n```py\nx = 1\n```"
    found = [read(body).complexity for body in ("", files(3), files(3) + code, files(8), files(4) + code, files(9))]
    assert found == ["medium", "simple", "medium", "medium", "complex", "complex"]
    assert read(files(9), labels=["size/XS"]).complexity is Complexity.SIMPLE
    assert read("**Effort:** L").complexity is Complexity.COMPLEX


def test_estimate():
    assert read("**Size:** M | **Estimate:** 1.5 hours").estimate == "1.5 hours"
    assert read("", labels=["size/M"]).estimate == "M"
    assert read("No figure.").estimate is None


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("## Acceptance Criteria\n- [ ] One. Really.\n- [x] Two\n## Notes\n- Three", ("One. Really.", "Two")),
        ("**Done when**\n1. One\n2. Two", ("One", "Two")),
        ("DoD: it prints", ("it prints",)),
        ("### 完了条件\n- 動く", ("動く",)),
        ("**AC1:** One\n\n**AC2:** Two", ("**AC1:** One", "**AC2:** Two")),
        ("## Acceptance\nGiven a\nWhen b\nThen c\n\nGiven d", ("Given a When b Then c", "Given d")),
        ("- [ ] One\n- [ ] #4", ("One",)),
        ("### Acceptance criteria\n\n_No response_", ()),
    ],
)
def test_criteria(body, expected):
    assert read(body).criteria == expected


def test_goal():
    assert read("Parent: #1\n\n## Goal\nLend books. Fast.\n\nMore.").goal == "Lend books. Fast."
    assert read("Whatever.", "Lend books").goal == "Lend books"


def test_patterns_keep_out_and_hints():
    reading = read("Files: lib/mail/\n\nDo not touch lib/books.py. See docs/design.md.\n\n```\nat lib/fines.py:3\n```")
    assert (reading.patterns, reading.keep_out) == (("lib/mail/",), ("lib/books.py",))
    assert reading.mentioned == ("docs/design.md", "lib/fines.py")


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("Depends on #1 or #2", "choice"),
        ("Ideally after #1.", "not enforced"),
        ("Fix page.tsx", "web/app/(desk)/page.tsx"),
        ("## Relevant files\n- lib/loans.py", "does not say"),
        ("Depends on #1-#99999999", "over 100"),
        ("Files: lib/" + "{a,b}" * 30 + ".py", "braces"),
        ("Depends on #1. Blocks #1.", "also says"),
    ],
)
def test_what_is_ambiguous_is_shown_with_its_line(body, words):
    (doubt,) = read(body).doubts
    assert words in doubt
    assert doubt.startswith("Line ")


def test_a_pattern_too_wide_to_list_is_still_claimed():
    reading = Reader([f"src/m{n}.py" for n in range(2001)]).read("", "Files: src/")
    assert (reading.files, reading.patterns, len(reading.doubts)) == ((), ("src/",), 1)


def test_comments():
    added = Comment("keeper", "Blocked by #4")
    assert waits("", comments=[added]) == [Ref(4)]
    assert "keeper" in read("", comments=[added]).doubts[0]
    assert waits("", comments=[added, Comment("keeper", "No longer blocked by #4")]) == []
    assert waits("", comments=[Comment("stranger", "Blocked by #4", trusted=False)]) == []


def test_the_configuration_adds_words():
    reader = Reader(TREE, vocabulary={"depends_on": ["wacht op"], "keep_out": ["niet aanraken"]})
    reading = reader.read("", "Wacht op #4\n\n## Niet aanraken\n- lib/loans.py")
    assert (reading.waits_for[0].target, reading.keep_out) == (Ref(4), ("lib/loans.py",))
    with pytest.raises(UserError, match="Did you mean 'depends_on'"):
        Reader(TREE, vocabulary={"depend_on": ["x"]})


def test_resolve():
    typed = [
        "./lib\\Loans.py",
        "fines.py",
        "web/i18n",
        "lib/{a,b}.py",
        "bin/new",
        "../x",
        "/etc/hosts",
        ".git/config",
        "",
    ]
    files = {"lib/loans.py", "lib/fines.py", "web/i18n/en.json", "web/i18n/ja.json", "lib/a.py", "lib/b.py", "bin/new"}
    assert READER.resolve(typed) == Claims(frozenset(files), frozenset({"web/i18n/"}))


@pytest.mark.parametrize(
    ("body", "claimed"),
    [
        ("Create notes.txt", True),
        ("Create `notes.txt`", True),
        ("Add an empty notes.txt", True),
        ("Add a file called notes.txt", True),
        ("Append a line to `notes.txt`.", True),
        ("Put the steps in notes.txt.", True),
        ("Update notes.txt with the date.", False),
        ("Add support for notes.txt", False),
        ("Add a check that notes.txt exists.", False),
        ("Handle a missing `notes.txt`.", False),
        ("Delete notes.txt", False),
        ("Add a line to notes.txt. See a.json, b.json, c.json and d.json.", False),
    ],
)
def test_a_bare_name_outside_the_tree_is_claimed_where_a_short_text_says_to_write_it(body, claimed):
    assert ("notes.txt" in read(body).files) is claimed


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("#4 adds the table, and this depends on it.", [Ref(4)]),
        ("#4 adds the table, so start this once it lands.", [Ref(4)]),
        ("#4 adds the table, and this doesn't depend on it.", []),
        ("#4 adds the table, so ideally this comes after it.", []),
        ("#4 adds a header, and we must put the footer after it.", []),
    ],
)
def test_a_pronoun_can_stand_for_the_only_number(body, expected):
    assert waits(body) == expected


@pytest.mark.parametrize(
    ("body", "kept_out"),
    [
        ("#4 is splitting lib/fines.py, so don't touch it.", True),
        ("#4 owns lib/fines.py. Leave it alone.", True),
        ("The rate is set in lib/fines.py, so don't change it.", False),
        ("Speed up lib/fines.py, but don't rewrite it.", False),
        ("Speed up lib/fines.py, but don't change it much.", False),
        ("Speed up lib/fines.py; keep it as is otherwise.", False),
    ],
)
def test_a_pronoun_can_keep_a_file_out(body, kept_out):
    assert read(body).keep_out == ("lib/fines.py",) * kept_out


@pytest.mark.parametrize(
    ("sequel", "files"), [("Update it.", ("CLAUDE.md",)), ("Follow it.", ()), ("Change it in a.py.", ("a.py",))]
)
def test_a_pronoun_can_order_a_change_to_a_guide(sequel, files):
    assert Reader(["CLAUDE.md", "a.py"]).read("", f"CLAUDE.md names the old logger. {sequel}").files == files


def test_doubts_come_in_the_order_of_the_text():
    numbers = [17, 3, 40, 9, 28, 5, 33, 12]
    listed = ", ".join(f"#{number}" for number in numbers)
    doubts = read(f"Blocked by {listed}\n\nBlocks {listed}").doubts
    assert [int(doubt.rpartition("#")[2].partition(",")[0]) for doubt in doubts] == numbers


def test_too_many_dependencies_are_cut_with_a_doubt():
    reading = read("#100-#199 blocks #200-#299.")
    assert len(reading.between) == 5000
    assert "only the first 5,000 dependencies were read" in reading.doubts[0]
