"""Paths that a text names for some other reason than to change them."""

import re
from bisect import bisect_left
from collections.abc import Sequence

from parallel_issues.reading.issues.outline.scope import Sentence
from parallel_issues.reading.issues.prose.path_intent import LEADS, VERB, Intent, PathMention
from parallel_issues.reading.issues.prose.phrase import Phrase
from parallel_issues.reading.issues.prose.tokens import Token, any_has, any_text

# Someone who uses this project, and has files of their own.
_A_USER = Phrase(
    "'my' _{0,3} project/PATH", "('our' 'own' | yours/'fresh|empty|blank|consum*' | 'use|using' this) _? project"
)
_THEIRS = Phrase("('my' WORD{0,3} | 'its') @ PATH", "PATH _{0,2} 'my' _{0,2} project")
_OURS = Phrase("yours WORD? @ PATH")
_I_DID = "'i|ive' '*ed|add|put|set|have|had|use|run|ran|wrote|made'"
_TOLD = Phrase(f"{_I_DID} _* @ PATH", f"PATH relative? {_I_DID}")
_IN_EVERY_PROJECT = re.compile(
    r"[^/]*(?:\.(?:toml|json|ya?ml|cfg|ini|txt|lock|mod|xml|gradle|config\.\w+)|file)|\.[^/]+"
    r"|(?:src/)?(?:setup|conf|conftest|settings|main|index|app)\.\w+"
)
_DOCUMENT = re.compile(r"\.(?:mdx?|rst|adoc|pdf)$")
# A document is spoken of in a statement that finds no fault in it.
_NO_FAULT = f"(?! _* negation/modal/clause/{VERB}/'still|only|too|to be')"
_ONLY_DESCRIBED = Phrase(
    f"(^ | clause/',') filler? @ PATH '*s'/copula {_NO_FAULT}",
    f"('there|you' _ | ^ !negation/modal* 'is|are' '*ed'&OTHER 'in') @ {_NO_FAULT}",
)
_CHANGELOG = re.compile(r"(?:CHANGELOG|CHANGES|HISTORY|NEWS)(?:\.\w+)?$")
_HOLDS_IT = Phrase("copula '*ed'? 'in' @", "PATH 'has|lists|includes' pronoun")
_CHECK = re.compile(r"(?:\b|_)(?:tests?|spec|e2e|scripts)(?:\b|_)|\.sh$")
_NEEDS_WORK = Phrase("fault/requires", f"{LEADS} touch/'fix|document'", "PATH !negation{0,12} touch/'fix'")
# "A new migration in db/": the folder is only where something goes.
_PLACE = Phrase(
    "(create&!change | 'one|another' | 'put|place|save|drop' pronoun | 'a|an' _{0,3} 'file|module') !all*"
    " 'in|into|under|inside|to|at|within|* in|* into' filler? OTHER? @ PATH",
    "pronoun 'belongs in|goes in|goes into' filler? @ PATH",
)


def is_by_a_user(sentence: Sentence) -> bool:
    return (any_has(sentence.tokens, "project") or any_text(sentence.tokens, "my")) and _A_USER.within(sentence.tokens)


def is_bystander(mention: PathMention, sentence: Sentence, following: Sequence[Token], is_from_a_user: bool) -> bool:
    """Whether it is a new file's folder, a file of the writer's own, a document to read, or a test that only checks."""
    path, tokens = mention.path, sentence.words
    if mention.intent in (Intent.TRACE, Intent.REFERENCE, Intent.KEEP_OUT):
        return False
    index = bisect_left(tokens, mention.offset, key=lambda token: token.start)
    if "." not in path.rpartition("/")[2] and "/" in path and _PLACE.at(tokens, index):
        return True
    if is_from_a_user and _THEIRS.at(tokens, index) and ("/" not in path or mention.intent < Intent.RELEVANT):
        return True
    if sentence.scope.topic == "reproduction" and mention.intent is not Intent.LISTED:
        return bool(mention.intent is Intent.CHANGE or mention.new or _IN_EVERY_PROJECT.fullmatch(path))
    if mention.intent >= Intent.RELEVANT or mention.new or sentence.scope.new:
        return False
    if _IN_EVERY_PROJECT.fullmatch(path) and (is_from_a_user or _TOLD.at(tokens, index)):
        return not _OURS.at(tokens, index)
    near = tokens[max(0, index - 30) : index + 30]
    is_read = _DOCUMENT.search(path) and any_has(near, "consult", "searched", "reference", "describes", "documented")
    is_read = is_read or (_DOCUMENT.search(path) and _ONLY_DESCRIBED.at(tokens, index))
    is_silent = _CHANGELOG.search(path) and any_has(near, "negation", "quoting")
    has_it = _IN_EVERY_PROJECT.fullmatch(path.rpartition("/")[2]) and _HOLDS_IT.at(tokens, index)
    is_run = _CHECK.search(path) and any_has(near, "verified", "searched", "checks")
    return bool(is_read or is_silent or has_it or is_run) and not _NEEDS_WORK.within([*near, *following[:4]])
