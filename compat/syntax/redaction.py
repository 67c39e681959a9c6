"""A statement's text without its secrets, for everything that shows or keeps it.

It works on any text, since a mistyped statement holds the same secret. What it looks for occurs in no other statement
that can run, so nobody can use it to keep a query out of the record.
"""

import re

HIDDEN = "***"

_COMMENT = r"--[^\r\n]*+|/\*.*?(?:\*/|\Z)"
_GAP = rf"(?>\s|{_COMMENT})*+"
_STRING = r"'(?:[^']++|'')*+'?"
_NAME = r'(?:\w++|"[^"]*+")'
_UNLESS_THERE = rf"(?:IF\b{_GAP}NOT\b{_GAP}EXISTS\b{_GAP})?"
_MIGHT_HOLD_SECRET = re.compile("SECRET|CATALOG|ATTACH|TOKEN|PASSWORD|_KEY", re.IGNORECASE)
_PIECE = re.compile(
    rf"""
    (?P<opening>
        \bCREATE\b{_GAP}(?:(?:OR|REPLACE|PERSISTENT|TEMP|TEMPORARY)\b{_GAP}){{0,3}}(?:SECRET|CATALOG)\b
            (?:{_GAP}{_UNLESS_THERE}{_NAME})?
        | \b(?:ATTACH\b{_GAP}(?:DATABASE\b{_GAP})?{_UNLESS_THERE}|(?:\w*TOKEN|PASSWORD|SECRET|ACCOUNT_KEY)\b{_GAP})
            (?=(?:U&)?')
        | (?:\A|;){_GAP}ATTACH\b
    )
    | \bEXECUTE\b{_GAP}\w++{_GAP}(?P<quoted>{_STRING})
    # Escapes can disguise quotes, so only the first word of such a text is believed.
    | (?P<escaped>\bEXECUTE\b{_GAP}\w++{_GAP})
        (?=U&'\s*+(?:ATTACH|CREATE\s++(?:OR\s++REPLACE\s++)?(?:SECRET|CATALOG))\b)
    | {_STRING} | "[^"]*+"? | {_COMMENT}
    """,
    re.IGNORECASE | re.DOTALL | re.VERBOSE,
)
_ATTACHED_NAME = re.compile(rf"[^']*+{_STRING}{_GAP}(AS\s++{_NAME})", re.IGNORECASE | re.DOTALL)
_IN_ADDRESS = re.compile(
    r"(?<=://)[^/\s:@'\"]*+:[^/\s'\"]+(?=@)"
    r"|(?P<parameter>[?&](?:password|token|access_token|sig|signature|x-(?:amz|goog)-(?:signature|security-token))=)"
    r"[^&*\s'\"]+",
    re.IGNORECASE,
)


def secrets_start(sql: str) -> int | None:
    """The offset from which the text may hold a secret."""
    if not _MIGHT_HOLD_SECRET.search(sql):
        return None
    for piece in _PIECE.finditer(sql):
        if piece["opening"] or piece["escaped"]:
            return piece.end()
        if piece["quoted"] and secrets_start(piece["quoted"][1:].replace("''", "'")) is not None:
            return piece.start("quoted")
    return None


def redact(sql: str) -> str:
    """Cuts CREATE SECRET, CREATE CATALOG and ATTACH down to their names, and hides the credentials in addresses."""
    if (start := secrets_start(sql)) is not None:
        head = sql[:start].rstrip()
        name = _ATTACHED_NAME.match(sql, start) if head.upper().endswith(("ATTACH", "EXISTS")) else None
        sql = f"{head} {HIDDEN} {name[1]}" if name else f"{head} {HIDDEN}"
    return _IN_ADDRESS.sub(rf"\g<parameter>{HIDDEN}", sql) if "://" in sql else sql
