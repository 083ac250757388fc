from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from parallel_issues.reading.kinds import READ_ONLY, classify, classify_build


def labelled():
    for line in Path(__file__).with_name("test_kinds_items.txt").read_text(encoding="utf-8").splitlines():
        if line.startswith("["):
            label = line.strip("[]")
        elif line and not line.startswith("#"):
            yield line, label


ITEMS = dict(labelled())


def label_of(text):
    found = classify(text)
    return "routed" if found.route else f"{found.kind} {found.risk}"


def test_the_labelled_items():
    wrong = {text for text, label in ITEMS.items() if label_of(text.removeprefix("? ")) != label}
    assert wrong == {text for text in ITEMS if text.startswith("? ")}
    assert len(ITEMS) - len(wrong) >= 450


def test_details_raise_the_risk_and_leave_the_kind():
    assert label_of("Add a form\n- review it with Dana\n- ask for the password") == "dev high"
    assert label_of("Sidebar\n- make the labels bold") == "dev low"


@pytest.mark.parametrize(
    ("text", "kind", "risk"),
    [("Security audit", "dev", "high"), ("Research caches", "dev", "low"), ("Roll back the deploy", "dev", "low")],
)
def test_an_issue_is_built_and_never_routed(text, kind, risk):
    found = classify_build(text)
    assert (found.kind, found.risk, found.route) == (kind, risk, None)


@given(st.sampled_from(sorted(ITEMS)), st.sampled_from(["{}", "  {}  ", "{}.", "{}\n"]))
def test_spacing_and_a_full_stop_change_nothing(text, form):
    assert classify(form.format(text.replace(" ", "  "))) == classify(text)


@given(st.lists(st.sampled_from(sorted({word for text in ITEMS for word in text.split()})) | st.text(max_size=4)))
def test_whatever_follows_a_request_to_add_something_it_is_not_read_only(words):
    assert classify(" ".join(["Add a", *words])).kind not in READ_ONLY
