import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from parallel_issues.agents.result import MAX_SIZE, ParsedResult, read_handed_in, read_result, split_message
from parallel_issues.model.job import AgentResult, Ending, Finding, Severity, Unit
from parallel_issues.model.remarks import RemarkAnswer

WHOLE = {
    "status": "blocked",
    "summary": "Needs a café.",
    "cost_usd": 0.25,
    "notes": {"CHANGELOG.md": "- A line"},
    "findings": [{"severity": "high", "text": "Off by one"}],
    "files": ["src/a.py"],
    "tasks": [{"key": "b", "title": "B", "body": "Do it", "files": ["b.py"], "depends_on": ["a"]}],
}
TEXT = json.dumps(WHOLE, indent=1, ensure_ascii=False)


@pytest.mark.parametrize(
    "saved",
    [
        TEXT,
        "\ufeff" + TEXT.replace("\n", "\r\n"),
        TEXT.encode("utf-16"),
        TEXT.encode("utf-8-sig"),
        f"Here it is:\n\n```JSON\n{TEXT}\n```\nBye.",
        f"~~~\n{TEXT}\n~~~",
        json.dumps({key.upper(): value for key, value in WHOLE.items()}).replace("blocked", " Blocked "),
        TEXT.replace("cost_usd", "costUsd").replace("depends_on", "Depends On").replace("0.25", '"$0.25"'),
    ],
)
def test_a_result_reads_the_same_however_it_was_saved(saved):
    assert read_result(saved) == ParsedResult(
        Ending.BLOCKED,
        0.25,
        result=AgentResult(
            "Needs a café.",
            {"CHANGELOG.md": "- A line"},
            (Finding(Severity.HIGH, "Off by one"),),
            ("src/a.py",),
            (Unit("b", "B", "Do it", ("b.py",), ("a",)),),
        ),
    )


def test_no_findings_differs_from_findings_left_out():
    assert read_result('{"findings": []}').result.findings == ()
    assert read_result("{}") == read_result(" \n") == ParsedResult()


def test_numbers_serve_as_keys_and_positions_as_missing_ones():
    tasks = read_result('{"tasks": [{"title": "A"}, {"key": 7, "title": "B", "depends_on": 1}]}').result.tasks
    assert tasks == (Unit("1", "A"), Unit("7", "B", depends_on=("1",)))


@pytest.mark.parametrize("cost", ["-1", "NaN", "Infinity", "true", '"free"', "null", "1" + "0" * 400])
def test_an_impossible_cost_is_unknown(cost):
    assert read_result(f'{{"cost_usd": {cost}}}') == ParsedResult()


@pytest.mark.parametrize("moment", ["1800000000", "1800000000000", '"2027-01-15T08:00:00Z"'])
def test_a_limit_comes_with_its_reset_time(moment):
    handed = read_result(f'{{"status": "limited", "reset_at": {moment}}}')
    assert (handed.status, handed.reset_at) == (Ending.LIMITED, 1_800_000_000)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("All done!", "not JSON"),
        ('{"summary": ', "not JSON"),
        ("[1]", "a list where an object belongs"),
        pytest.param('{"a":' * 100_000, "not JSON", id="deep"),
        pytest.param(" " * (MAX_SIZE + 1), "longer than", id="long"),
        ('{"status": "maybe"}', "`status` is 'maybe'"),
        ('{"tasks": [{"key": "a"}]}', "no title in item 1"),
    ],
)
def test_what_cannot_be_read_is_named(text, cause):
    assert cause in read_result(text).result.problem


@pytest.mark.parametrize(
    ("in_file", "in_message", "hides_status", "status"),
    [
        ('{"status": "blocked", "summary": "No "key"}', "", True, Ending.BLOCKED),
        ('{"status": "done",', "", True, None),
        ('{"status": "partial"}', "", True, None),
        ("[]", '{"status": "done"}', True, None),
        ('{"status": "done", "notes": 1}', "", False, Ending.DONE),
        (None, "{'status': 'blocked'}", True, Ending.BLOCKED),
        (None, "{a sample, ...}", False, None),
    ],
)
def test_a_result_that_hides_its_status(tmp_path, in_file, in_message, hides_status, status):
    if in_file:
        (tmp_path / "result").write_text(in_file)

    parsed = read_handed_in(tmp_path / "result", in_message)

    assert (parsed.hides_status, parsed.status) == (hides_status, status)
    assert read_handed_in(tmp_path, "").hides_status


def test_one_unreadable_finding_does_not_pass_for_a_clean_review():
    findings = [{"severity": "low", "text": "a"}, {"severity": "dire", "text": "b"}]
    result = read_result(json.dumps({"summary": "Seen.", "findings": findings})).result
    assert (result.summary, result.findings) == ("Seen.", None)
    assert "dire" in result.problem


def test_the_last_fence_is_the_result_even_when_it_quotes_another():
    result = json.dumps({"summary": "Use ```json\n{}\n``` here"})
    prose, handed_in = split_message(f'Example:\n```json\n{{"a": 1}}\n```\nMine:\n```json\n{result}\n```')
    assert handed_in == result
    assert prose.endswith("Mine:")


def test_a_broken_last_fence_is_not_replaced_by_an_earlier_one():
    message = '```json\n{"findings": []}\n```\nBut really:\n```json\n{"findings": [oops]}\n```'
    assert "not JSON" in read_result(split_message(message)[1]).result.problem


def test_a_message_without_a_result_stays_whole():
    assert split_message("Use\n```js\n{ a }\n```") == ("Use\n```js\n{ a }\n```", None)


_KEYS = st.sampled_from([*WHOLE, "severity", "text", "key", "title", "depends_on", "reset_at"])
_VALUES = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(st.characters(), max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_KEYS, inner, max_size=4),
    max_leaves=10,
)


@settings(max_examples=150)
@given(st.dictionaries(_KEYS, _VALUES, max_size=4).map(json.dumps) | st.text() | st.binary())
def test_any_input_gives_a_result_that_can_be_stored(text):
    handed = read_result(text)
    assert b"\0" not in handed.result.summary.encode()
    assert handed.cost_usd is None or handed.cost_usd >= 0


@pytest.mark.parametrize(
    ("reply", "answers"),
    [
        ("Because.", [RemarkAnswer("Because.")]),
        (["One.", "Two."], [RemarkAnswer("One.\nTwo.")]),
        (
            {"2": "No.", "1": {"text": "Done.", "changed": True}},
            [RemarkAnswer("No.", 2), RemarkAnswer("Done.", 1, True)],
        ),
        (
            [{"Remark": "#3", "text": "No.", "changed": "false"}, "Hm."],
            [RemarkAnswer("No.", 3, False), RemarkAnswer("Hm.")],
        ),
        ({"text": "No."}, [RemarkAnswer("No.")]),
        (" ", []),
    ],
)
def test_a_reply_is_one_text_or_answers_to_numbered_remarks(reply, answers):
    assert read_result(json.dumps({"reply": reply})).result == AgentResult(reply=tuple(answers))


@pytest.mark.parametrize("reply", [True, {"ann": "No."}])
def test_a_reply_that_cannot_be_read_is_named(reply):
    assert "`reply`" in read_result(json.dumps({"reply": reply})).result.problem


def test_a_title_and_a_description_with_its_own_fence_come_through_a_last_message():
    description = '## Why\n```json\n{"title": "an example"}\n```'
    handed_in = json.dumps({"Title": "fix: hats\n\nA body", "description": description})
    result = read_result(f"Done.\n```json\n{handed_in}\n```").result
    assert (result.title, result.description) == ("fix: hats", description)
