"""Which values in a copied file, such as `.env`, look secret."""

import re

_SECRET_NAME = re.compile(
    r"TOKEN|SECRET|PASSW|PASSPHRASE|CREDENTIAL|(?:\b|_)(?:PASS|PWD|AUTH|SALT)(?:\b|_)|KEY(?:\b|_|\d)",
    re.IGNORECASE,
)
PASSWORD_IN_URL = re.compile(r"://[^/:@\s]*:([^/@\s]+)@")

_ABOUT_A_SECRET = re.compile(
    r"(?:path|file|dir|name|user|type|mode|method|provider|header|prefix|algorithm|ttl|host|domain|email)$",
    re.IGNORECASE,
)
_QUOTED = r"""(?P<quote>["'`])(?P<quoted>[^\n]{0,4000}?)(?P=quote)"""
_ASSIGNED = re.compile(
    r"""(?P<name>(?<![\w.-])[\w.-]{1,100}+)["'\]]{0,2}(?:[ \t]*+(?:=>|=|:(?!//))|(?<=password)[ \t])[ \t]*+"""
    rf"(?:{_QUOTED}|(?P<bare>[^\s{{\[]\S*))"
)
_PLACEHOLDER = re.compile(
    r"[$<{~./].*|\w+://.*|your.*|.*[-_]here|x+|\*+|\d{0,11}|\d+[a-z]{1,7}|(?:change|replace)[-_ ]?(?:me|this|it)"
    r"|password|postgres(?:ql)?|localhost|development|production|testing|example|placeholder|undefined|disabled"
    r"|required|optional|default",
    re.IGNORECASE,
)
_ALONE_ON_A_LINE = re.compile(r"^[ \t]*+([\w+/=.:~-]{20,}+)[ \t\r]*$", re.MULTILINE)
_SOURCE_CODE = (".py", ".js", ".mjs", ".cjs", ".jsx", ".ts", ".tsx", ".rb", ".go", ".rs", ".java", ".php", ".md")


def secret_values(path: str, text: str) -> set[str]:
    """Values under a name such as `API_KEY`, passwords in URLs, and random text under any name or none."""
    values = {value for value in PASSWORD_IN_URL.findall(text) if _is_distinctive(value)}
    values |= set(filter(_is_random, _ALONE_ON_A_LINE.findall(re.sub(r"(?m)^.*=(?=[^=\s]).*", "", text))))
    for found in _ASSIGNED.finditer(text):
        if found["bare"] and path.endswith(_SOURCE_CODE) and not _is_random(found["bare"]):
            continue  # an expression, or prose
        name, value = found["name"], (found["quoted"] or found["bare"] or "").strip()
        is_named = _SECRET_NAME.search(name) and not _ABOUT_A_SECRET.search(name)
        if (is_named and _is_distinctive(value)) or _is_random(value):
            # A key in JSON has its line breaks spelled out, and may be written out with real ones.
            values |= {value, *filter(_is_random, value.split("\\n"))}
    return values


def _is_distinctive(value: str) -> bool:
    """Whether it would not turn up in code by chance."""
    least = 6 if re.search(r"\d", value) else 8
    return len(value) >= least and not _PLACEHOLDER.fullmatch(value)


def _is_random(value: str) -> bool:
    """Whether a long stretch of it keeps changing between digits, small letters and capitals, as no words do."""
    for stretch in re.findall(r"[A-Za-z0-9+]{16,}", value):
        pieces = re.findall(r"\d+|[A-Z]?[a-z]+|[A-Z]+", stretch)
        if len(stretch) / max(len(pieces), 1) < 3.3:
            return True
    return False
