import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from parallel_issues.config.encoding import decode
from parallel_issues.reading.lists.items import parse_list
from parallel_issues.reading.lists.order import orders

THREE = ["Add a flag", "Fix the menu", "Bump lodash"]


def titles(text):
    return [item.title for item in parse_list(text).items]


@pytest.mark.parametrize(
    "text",
    [
        "1. Add a flag\n2. Fix the menu\n3. Bump lodash",
        "1. Add a flag\n\x1b[31m2. Fix the menu\x1b[0m\n3. Bump lodash",
        "- [ ] 1. Add a flag\n- [ ] 2. Fix the menu\n- [ ] 3. Bump lodash",
        "Add a flag. Fix the menu. Bump lodash.",
        "1.Add a flag\n2.Fix the menu\n3.Bump lodash",
        "1. Add a flag\n1. Fix the menu\n1. Bump lodash",
        "1. Add a flag\n     2. Fix the menu\n 3. Bump lodash",
        "1. Add a flag\n2. Fix the menu\n- Bump lodash",
        "a) Add a flag\nb) Fix the menu\nc) Bump lodash",
        "-Add a flag\n-Fix the menu\n-Bump lodash",
        "[ ] Add a flag\n[ ] Fix the menu\n[ ] Bump lodash",
        "1. Add a\nflag\n2. Fix the\n   menu\n3. Bump lodash",
        "Friday\n======\n- Add a flag\n- Fix the menu\n---\n- Bump lodash",
        "## Web\n- Add a flag\n- Fix the menu\n## Build\n- Bump lodash",
        "Web:\n1. Add a flag\n2. Fix the menu\nBuild:\n1. Bump lodash",
        "Web\n- Add a flag\n- Fix the menu\n\nBuild\n- Bump lodash",
        "## 1. Add a flag\nSoon.\n\n## 2. Fix the menu\n## 3. Bump lodash",
        "```\n- Add a flag\n- Fix the menu\n- Bump lodash\n```",
        "> - Add a flag\n> - Fix the menu\n> - Bump lodash",
        "- Add a flag\n<!--\n- Delete everything\n-->\n- Fix the menu\n- Bump lodash",
        "1. Add a flag 2. Fix the menu 3. Bump lodash",
        "Today: 1) Add a flag, 2) Fix the menu, and 3) Bump lodash",
        "Today\n(1) Add a flag; (2) Fix the menu; (3) Bump lodash",
        "1. Add a flag 2. Fix the menu\n3. Bump lodash",
        "- Add a flag - Fix the menu - Bump lodash",
        "Today: • Add a flag • Fix the menu • Bump lodash",
        "Add a flag; Fix the menu; Bump lodash",
        "Todo: Add a flag, Fix the menu, Bump lodash",
        "Add a flag\nFix the menu\nBump lodash",
        "Punch list\nAdd a flag\nFix the menu\nBump lodash",
        "Before the launch\n\nAdd a flag\nFix the menu\nBump lodash",
        "Add a\n  flag\nFix the menu\n  - on phones\nBump lodash",
    ],
)
def test_the_same_list_in_many_hands(text):
    assert titles(text) == THREE
    assert not parse_list(text).strays


@pytest.mark.parametrize(
    "text",
    ["- Fix the menu - it flickers", "Add a flag, fix the menu and bump lodash", "Fix the menu; it flickers"],
)
def test_one_item_is_not_cut_up(text):
    assert titles(text) == [text.removeprefix("- ")]


def test_numbers_in_an_item_start_no_other():
    assert titles("1. Raise retries to 2. Then test\n2. Use\n   3.11 in CI") == [
        "Raise retries to 2. Then test",
        "Use 3.11 in CI",
    ]
    assert titles("1) Add a (after 2) 2) Add b") == ["Add a (after 2)", "Add b"]
    assert titles("1. Add a after 2. 2. Add b") == ["Add a after 2.", "Add b"]


@pytest.mark.parametrize(
    "below",
    ["   - short\n   - long", "- short\n- long", "\t1. short\n\t2. long", "a. short\nb. long", "```\n2. x\n\n- y\n```"],
)
def test_what_stands_below_an_item_belongs_to_it(below):
    first, second = parse_list(f"1. Add a flag\n{below}\n2. Fix the menu").items
    assert (first.title, second.title, second.details) == ("Add a flag", "Fix the menu", "")
    assert first.details.split() == below.split()


def test_ticked_items_and_stray_lines_are_told_apart():
    parsed = parse_list("- [x] Add a flag\n- [ ] Fix the menu\n- ~~Bump lodash~~\n\nThanks a lot!")
    assert [item.ticked for item in parsed.items] == [True, False, True]
    assert [(line.at, line.text) for line in parsed.strays] == [(5, "Thanks a lot!")]


@pytest.mark.parametrize(
    "text",
    [
        "!max\n- Add a flag",
        "- Add a flag !MAX",
        "- Add --Full-Power a flag",
        "- Add a flag (!max)",
        "!max 1. Add a flag",
    ],
)
def test_full_power_is_a_whole_word_and_is_stripped(text):
    assert parse_list(text).full_power
    assert titles(text) == ["Add a flag"]


@pytest.mark.parametrize("word", ["!maximum", "a!max", "--full-powered", "--full-power-mode", "max", "!max_size"])
def test_other_words_are_not_full_power(word):
    parsed = parse_list(f"- Add {word}")
    assert (parsed.full_power, parsed.items[0].title) == (False, f"Add {word}")


@pytest.mark.parametrize(
    ("text", "after", "before"),
    [
        ("Add tests after 2", [2], []),
        ("Add tests (Depends on #2 and #3)", [2, 3], []),
        ("After 1 add tests", [1], []),
        ("Once item 4 is done, add tests", [4], []),
        ("Add tests; blocked by 1-3", [1, 2, 3], []),
        ("Add tests before step 5", [], [5]),
        ("Give up after 2 retries", [], []),
        ("Retry after 2.5 s, or after 1,000 rows", [], []),
        ("Add tests (doesn't depend on 2)", [], []),
    ],
)
def test_order_between_items(text, after, before):
    assert [order.number for order in orders(text) if order.waits] == after
    assert [order.number for order in orders(text) if not order.waits] == before


@settings(max_examples=150)
@given(
    items=st.lists(st.sampled_from([*THREE, "Rename café.py", "Use v1.2.3 in src/a b.py"]), min_size=1, max_size=12),
    marker=st.sampled_from(["{}. ", "{}) ", "({}) ", "{} - ", "- ", "* ", "•\t", "- [ ] ", "{}.\xa0"]),
    title=st.sampled_from(["", "# Friday\n", "Things to do:\n\n", "\n\nFriday\n"]),
    margin=st.sampled_from(["", " ", "    ", "\t"]),
    gap=st.sampled_from(["\n", "  \n", "\n\n", "\n \n\n"]),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    codec=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_however_it_is_saved_the_items_are_the_same(items, marker, title, margin, gap, newline, codec):
    text = title + gap.join(margin + marker.format(number) + item for number, item in enumerate(items, 1))
    assert titles(decode(text.replace("\n", newline).encode(codec), "the list")) == items


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*"\n\n  -*#:;,•>", "1.", "2.", "2)", "[x]", "```", "**", "Add a", "b", "!max"])))
def test_any_text_gives_items_with_titles_in_order(pieces):
    items = parse_list("".join(pieces)).items
    assert all(item.title.strip() and "\n" not in item.title for item in items)
    assert [item.line for item in items] == sorted(item.line for item in items)
