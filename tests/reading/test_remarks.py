import pytest

from parallel_issues.model.remarks import RemarkIntent
from parallel_issues.reading.remarks import intent_of

CASES = {
    RemarkIntent.NOTHING: [
        "", "LGTM", "lgtm!", "Thanks!", "Looks good to me, thanks @ann 🎉", "👍🏽", "+1", ":shipit:",
        "Ship it", "Nice work.",
        "Thank you for the quick fix ❤️", "Ah, that makes sense. Thanks for explaining!", "OK, go ahead.", "Approved",
        "> Because it is faster.\n\nFair enough", "That's fine by me", "No issues found.", "Great, thanks a lot",
        "Thanks, that clears it up.", "Looks great, nice cleanup", "Much appreciated", "Thanks for picking this up",
        "Nice, thanks for the quick turnaround!", "Looks OK from my side", "/lgtm", "r+", "LGTM :sparkles:",
    ],
    RemarkIntent.ONLY_WAIT: [
        "Please wait", "please wait with merging", "Don’t merge this yet!", "DO NOT MERGE", "Hold off for now, thanks",
        "LGTM, but please wait", "Wait.", "Let's not merge this yet", "/hold",
    ],
    RemarkIntent.WAIT: [
        "Please wait, I want to ask security.", "Do not merge until the typo is fixed", "Wait, why?",
        "I'd wait until Friday", "This shouldn't be merged before the release", "Can we wait for 2.0?",
    ],
    RemarkIntent.OTHER: [
        "LGTM, but fix the typo before merging", "Thanks! Could you add a test?", "OK?", "Not good", "This is not fine",
        "👎", "-1", "@ann", "> Use a set here", "No", "Why?", "Critical: SQL injection", "Looks good. `x`",
        "看起来不对", "It is not yet handled", "Do not hold on to the lock",
        "The loop should wait for the lock", "Fix this", "thanks " * 100 + "no", "```suggestion\n```", "Merge these",
        "Not OK", "Needs cleanup", "I'd appreciate a test", "/hold cancel", "Thanks for the fix, it broke the build",
    ],
}  # fmt: skip


@pytest.mark.parametrize(("intent", "text"), [(intent, text) for intent, texts in CASES.items() for text in texts])
def test_what_a_remark_asks_for(intent, text):
    assert intent_of(text) is intent
