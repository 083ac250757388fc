import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from parallel_issues.planning.names import path_text
from parallel_issues.render import markdown as md
from parallel_issues.render.message import commit_message
from parallel_issues.render.plan import plan_document
from parallel_issues.render.pull import final_pull, pull_evidence
from parallel_issues.render.report import progress_comment, report, report_comment
from parallel_issues.structs import replace
from parallel_issues.text import ZERO_WIDTH_SPACE, closes_issues, one_line, printable
from tests.support.sample_run import AWKWARD, SETTINGS, hostile_run

GITHUB = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PIECES = [*"\\`*_[]()<>|~#&;:!$@+-=. \n1a", "&amp;", "<b>", "```", "1. ", "<!--", "é"]
SOUP = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


def tokens(markdown):
    return [child for token in GITHUB.parse(markdown) for child in token.children or [token]]


def shown(markdown):
    return "".join(token.content for token in tokens(markdown)).replace(ZERO_WIDTH_SPACE, "")


def structure(markdown):
    return [token.type for token in tokens(markdown) if token.type not in ("text", "code_inline", "inline")]


def documents(run):
    body = pull_evidence(run.plan.tasks[0], run.tasks[0], "run")
    return [plan_document(run.plan, SETTINGS), report(run), report_comment(run), progress_comment(run), body]


@settings(max_examples=400)
@given(SOUP)
def test_any_text_reads_back_as_itself(text):
    assert shown(md.inline(text)) == one_line(text)
    assert set(structure(md.inline(text))) <= {"paragraph_open", "paragraph_close"}
    assert set(structure(md.prose(text))) <= {"paragraph_open", "paragraph_close"}
    assert shown(md.table(["h", "i"], [[md.inline(text), "z"]])) == f"hi{one_line(text)}z"
    assert shown(md.table(["h", "i"], [[md.code(f"a{text}"), "z"]])) == f"hia{path_text(text)}z"
    assert [token.type for token in tokens(md.fenced(text))] == ["fence"]


@pytest.mark.parametrize("text", [text for text in AWKWARD if text and "\n" not in text])
def test_awkward_text_changes_the_structure_of_no_document(text):
    for awkward, harmless in zip(documents(hostile_run(text)), documents(hostile_run("word")), strict=True):
        assert structure(awkward) == structure(harmless)


@pytest.mark.parametrize("text", AWKWARD)
def test_nothing_sent_to_github_closes_mentions_or_carries_a_marker(text):
    run = hostile_run(text)
    sent = [
        *documents(run)[2:4],
        *final_pull(run),
        commit_message(run.plan.tasks[0], replace(run.tasks[0], summary=text)),
    ]
    for message in [*sent, re.sub(r"(`+).*?\1", "", documents(run)[4])]:
        assert not closes_issues(message.replace("Closes #1", "", 1))
        assert not re.search(r"(?<!\w)@\w", message)
    for document in documents(run):
        assert document == printable(document)
        assert "<!--" not in document
        assert ":smile:" not in "".join(token.content for token in tokens(document) if token.type == "text")


def test_a_file_name_shows_what_cannot_be_printed():
    assert path_text("caf\udce9\n\x1b[0m é.txt") == "caf\\xe9\\n\\x1b[0m é.txt"
