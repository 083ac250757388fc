"""What a remark on a pull request asks for. Only known pleasantries ask for nothing, so a doubtful one is heard."""

import re

from parallel_issues.model.remarks import RemarkIntent

_LONGEST_BARE = 300
_QUOTATION = re.compile(r"^ {0,3}>.*", re.MULTILINE)
_MENTION = re.compile(r"(?<!\w)@[\w/-]+")
_CHEER = re.compile(
    r"[👍🎉🚀❤💯✅✔🙏👌🙌👏✨🚢🙂😊😄😃😀😍🥳💚💪⭐]|\+1\b|:-?\)|(?<!\S)(?:r\+|/lgtm|/approve)(?!\S)"
    r"|:(?:\+1|thumbsup|tada|rocket|heart|100|white_check_mark|heavy_check_mark|pray|ok_hand|raised_hands|clap|ship"
    r"|shipit|smile|smiley|sparkles|star|muscle):"
)
_PUNCTUATION = re.compile(r"[\s.,;:!*_'’\"()…–—\ufe0f\U0001f3fb-\U0001f3ff-]+")

_GOOD = (
    "(?:(?:very|really|so|much|super) )?(?:good|great|fine|nice|perfect|excellent|awesome|amazing|brilliant|fantastic"
    "|wonderful|lovely|solid|reasonable|correct|right|better|clear|helpful|ok|okay)"
)
_IT = "(?:this|that|it|all|everything)"
_WORK = (
    "(?:fix|fixes|change|changes|update|work|job|pr|pull request|patch|contribution|cleanup|improvement|solution|effort"
    "|help|turnaround|answer|reply|response|explanation|clarification|context|details|info)"
)
_FAVOUR = (
    f"(?:the|this|that|your)(?: (?:quick|fast|prompt|detailed|{_GOOD}))?(?: {_WORK})?"
    "|(?:fixing|doing|explaining|clarifying|confirming|checking|waiting|updating|answering|addressing|handling|tackling"
    f"|contributing|working on|looking into|taking care of)(?: {_IT})?|(?:picking|cleaning|clearing) {_IT} up"
)
_PLEASANTRY = "|".join(
    [
        "(?:many )?(?:thanks|thank you|thx|ty|cheers)(?: (?:a (?:lot|ton|bunch|million)|(?:so|very) much|again|all))?",
        f"for (?:{_FAVOUR})",
        f"(?:much |greatly )?appreciated|(?:i )?(?:really )?appreciate (?:it|{_FAVOUR})",
        f"(?:{_IT} )?(?:(?:looks?|looking|sounds|seems|is|s) )?{_GOOD}(?: (?:{_WORK}|one|stuff|catch|point))?",
        f"(?:{_IT} )?(?:makes sense|works|helps|(?:answers|explains|settles) (?:it|my question)|clears {_IT} up)",
        "lgtm|sgtm|approved?|approving|ack|agreed|ok|okay|alright|cool|neat|done|resolved|understood|noted",
        "fair(?: enough| point)?|got it|i see|i agree|well done|love it|never ?mind|nvm|no worries|you re right",
        "(?:please |you can |feel free to )?(?:go ahead(?: and merge)?|merge|ship|proceed|carry on)(?: it| this)?",
        "(?:good|ready|ok|okay|fine) to (?:go|merge|ship)",
        "no (?:further |more |other )?(?:issues|problems|comments|concerns|objections|questions)(?: found)?",
        "(?:to|for|by|with|from) me|(?:from|on) my (?:side|end)|overall|now|then|ah|oh|and",
    ]
)
_WAIT = (
    "(?:please|pls|let s|lets|(?:can|could|should) (?:we|you)|we should|i d(?: rather)?) (?:wait|hold)(?: on| off)?"
    "|hold (?:off|this)|(?:hold|hang) on(?! to)|on hold|^wait|^/?hold$|^not yet|no merging"
    "|(?:do not|don t|dont|not to|not ready to|not ready for|(?:should|must)(?:n t| not)|(?:let s|lets|rather) not)"
    " (?:merge|land|be merged)"
)
_PADDING = (
    "please|pls|sorry|but|yet|just yet|this|it|pr|for now|a (?:bit|moment|minute|while)|(?:on|with|before) merging"
)
_ASKS_TO_WAIT = re.compile(rf"(?<!\w)(?:{_WAIT})\b")
_BARE_PHRASE = re.compile(_PLEASANTRY)
_WAIT_PHRASE = re.compile(f"{_WAIT}|{_PADDING}|{_PLEASANTRY}")


def intent_of(text: str) -> RemarkIntent:
    """A quotation is somebody else's words. With nothing beside it, it is still meant to be read."""
    own = _CHEER.sub(" ok ", _MENTION.sub(" ", _QUOTATION.sub("", text).casefold()))
    words = _PUNCTUATION.sub(" ", own).split()
    if _ASKS_TO_WAIT.search(" ".join(words)):
        return RemarkIntent.ONLY_WAIT if _consists_of(words, _WAIT_PHRASE) else RemarkIntent.WAIT
    is_bare = _consists_of(words, _BARE_PHRASE) if words else not text.strip()
    return RemarkIntent.NOTHING if is_bare else RemarkIntent.OTHER


def _consists_of(words: list[str], phrase: re.Pattern[str]) -> bool:
    """Phrase by phrase, as one pattern for a row of them would backtrack without end."""
    if sum(map(len, words)) > _LONGEST_BARE:
        return False
    ends = {0}
    for end in range(1, len(words) + 1):
        if any(phrase.fullmatch(" ".join(words[start:end])) for start in ends):
            ends.add(end)
    return len(words) in ends
