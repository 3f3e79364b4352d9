"""The detection of passwords and keys in text. A false alarm costs a fact, so talk about a password is not one."""

import re
from collections.abc import Iterable, Iterator

from memlib.format.patterns import pattern

HIDDEN = "[secret]"
_KEY, _TOKEN, _PASSWORD = "an API key", "an access token", "a password"

_KEY_PREFIXES = ("AIza", "xai-", "pplx-", "r8_", "gsk_", "nvapi-", "lin_api_", "GOCSPX-", "tskey-")
_TOKEN_PREFIXES = (
    *("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "hf_", "npm_", "pypi-AgE", "dckr_pat_"),
    *("whsec_", "shpat_", "dop_v1_", "ntn_", "xapp-", "hvs.", "ya29.", "sl.", "ATATT"),
)


def _prefixed(kind: str, prefixes: Iterable[str]) -> Iterator[tuple[str, str, re.Pattern[str]]]:
    """Yield the shape of a key with each prefix.

    After the prefix comes a run of letters and digits that no name has, so `hf_hub_download_timeout` is no key.
    """
    for prefix in prefixes:
        noise = r"(?=[\w.-]{0,80}(?:[^\W_]{20}|[a-z]\d+[A-Z]|[A-Z]\d+[a-z]))[\w.-]{15,}[\w-]"
        yield kind, prefix.lower(), pattern(rf"(?a)(?<![\w-]){re.escape(prefix)}{noise}")


# Each shape has a cue in lower case, so that ordinary text compiles no pattern at all.
_SHAPES = (
    ("a private key", "private key", pattern(r"(?s)-----BEGIN [A-Z ]{0,30}PRIVATE KEY.*?(?:-----END [A-Z ]+-----|\Z)")),
    ("a private key", "age-secret", pattern(r"AGE-SECRET-KEY-1[A-Z0-9]{20,}")),
    (_KEY, "sk-", pattern(r"(?<![\w-])sk-(?=[\w-]{0,80}[A-Z0-9])(?=[\w-]{0,80}[^\W_]{10})[\w-]{16,}")),
    (_KEY, "k_", pattern(r"\b[sr]k_(?:live|test)_\w{12,}")),
    (_KEY, "akia", pattern(r"\bAKIA[A-Z0-9]{16}\b")),
    (_KEY, "asia", pattern(r"\bASIA(?=[A-Z]*\d)[A-Z0-9]{16}\b")),
    *_prefixed(_KEY, _KEY_PREFIXES),
    *_prefixed(_TOKEN, _TOKEN_PREFIXES),
    (_KEY, "sg.", pattern(r"\bSG\.[\w-]{16,}\.[\w-]{16,}")),
    (_TOKEN, ":aa", pattern(r"(?<!\d)\d{8,10}:AA[\w-]{30,}")),
    (_TOKEN, "xox", pattern(r"\bxox[abeprs]-[\w-]{10,}")),
    (_TOKEN, "hooks.slack", pattern(r"hooks\.slack\.com/services/[\w/]{20,}")),
    (_TOKEN, "/api/webhooks/", pattern(r"/api/webhooks/\d+/(?P<secret>[\w-]{30,})")),
    (_TOKEN, "eyj", pattern(r"(?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,}")),
    (_TOKEN, "bearer ", pattern(r"\b[Bb]earer (?=\S{0,40}\d)(?P<secret>[\w.~+/=-]{16,})")),
    (_PASSWORD, "authorization", pattern(r"(?i)authorization\W{1,4}basic (?P<secret>[\w+/=]{12,})")),
    (_PASSWORD, "://", pattern(r"://[^\s/:@]{0,80}:(?![$<{*\[]|pass(?:word)?@)(?P<secret>[^\s/]{3,200})@")),
    (_PASSWORD, "curl ", pattern(r"\bcurl [^\n]{0,200}?(?:-u|--user) \W?\w+:(?![$<{*\[]|pass)(?P<secret>[^\s'\"]+)")),
    (_PASSWORD, "mysql", pattern(r"\bmysql\w* (?:[^\n]{0,200}? )?-p(?![$<{*\[])(?P<secret>[^\s'\"]{4,})")),
)
_CUES = ("pass", "pwd", "secret", "token", "key", "pin", "phrase")
_NAMED = pattern(
    r"""(?ix) (?: (?<![a-z]) | (?<=pg) | (?-i: (?<=[a-z])(?=[A-Z]) ) )
    (?: (?P<password> pass(?:word|wd|phrase|code) | (?<=_)pwd | (?<=_)pass | (?:seed|recovery)[ _]phrase )
      | (?P<pin> pin (?:[ _](?:code|number))? )
      | (?:api|access|secret|private|licen[cs]e|encryption|recovery)[ _-]?key | (?<=_)key | secret | token
      | (?P<any_key> key ) )
    (?: [*"'`]{0,2} [ ]? (?P<sign>[:=]) [*]{0,2}
      | (?: [ ](?:for|to|on|of|at)[ ][^\n:=,;]{1,40}? )?
        (?: [ ](?:is|was)(?:[ ](?:now|still|just))?:? | [ ]?: | [ ]= | ['’]s )(?=[ ])
      | (?P<bare> (?:[ ]to)? (?=[ ]) ) )
    [ ]{0,8} (?= (?P<quote>["'`“‘])? (?P<secret> (?(quote) [^\n"'`”’]{1,200} | \S{1,200} ) ) (?P<rest> [^\n]{0,200} ) )
    """
)
# These names and ways of writing say less, so what they stand beside counts only if it looks random.
_LOOSE_NAMES = (
    *("passwords", "password", "passwort", "mot de passe", "pass", "pwd", "pw", "credentials", "kennwort"),
    *("wachtwoord", "contraseña", "senha", "hasło", "пароль", "パスワード", "密码"),
)
_LOOSELY_NAMED = (
    pattern(
        rf"""(?ix) (?<![a-z]) (?:{"|".join(map(re.escape, _LOOSE_NAMES))})
        (?: [ ]* (?:[:=|>：]|[-–—][ ]) \s* | [ ]? [は是为] [ ]? | (?<=ь)[ ]
          | (?:[ ](?:for|to|of)[ ][^\n.]{{1,40}}?)? [ ](?:is|are|will[ ]be|ist|lautet|est|es|é)[ ] )
        ["'`“]? (?P<secret> (?:(?![<|;"'`])[!-~]){{6,200}} )"""
    ),
    pattern(r"(?i)(?<!\S)(?P<secret>[!-~]{6,200}) (?:is|as) (?:my|the|our) (?:\w+ )?password(?! (?!for|and|now)\w)"),
)
_PUNCTUATION = ".,;:)"
# Sorting, caching and music have keys too.
_NOISE = pattern(r"(?=(?:[A-Za-z]*\d){3})(?=\w*[a-z])(?=\w*[A-Z])[A-Za-z0-9]{24}")
_STANDS_IN = pattern(
    r"(?i)[$<{\[(%~/]|\.\.?/|[*x•.…]+$|\w+://|\w+(?:\.\w+)*[(\[]|(?:os|self|env|process|config|settings|args)\."
    r"|(?:1password|bitwarden|keepass\w*|lastpass|argon2\w*|sha-?\d+|base64|utf-?8|[\d-]+-?[a-z]*-(?:char|digit)\w*)$"
    r"|(?-i:[A-Z]+(?:_[A-Z0-9]+)+)$"
)
_CLAUSE = pattern(r"(?i).+?(?=[.,;:)]*(?:$| (?:(?:and|but|so|if|for|now|btw)\b|[-–—(]))|[.,;:)]+ )")
_SMALL_WORDS = "a|an|the|my|our|your|in|on|at|by|to|of|as|is|with|from|under|not|no|too|what|that|this|it|when|every"
_GRAMMAR = pattern(rf"(?i)\b(?:{_SMALL_WORDS})\b")
_REMARK = pattern(
    rf"(?i)(?:{_SMALL_WORDS}|\w+(?:ed|ing|ly|ble|ory|where)|none|never|very|same|there|here|also|only|kept|set|reset|"
    r"sent|(?:un)?known|written|forgotten|lost|gone|stolen|hidden|wrong|right|(?:in)?correct|(?:in)?valid|weak|strong|"
    r"long|short|safe|(?:in)?secure|secret|private|empty|blank|null|true|false|optional|fine|okay|good|different|"
    r"complex|case-\w+|string|text|see|ask|use|must|should|password|\d+)\W*$"
)


def secret_in(text: str) -> str | None:
    """Return the kind of password or key that the text holds, such as "an API key", or None."""
    return next((kind for kind, _, _ in _found(text)), None)


def secrets_of(text: str) -> list[str]:
    """Return the passwords and keys themselves, so that they can be recognised where nothing names them."""
    return [text[start:end] for _, start, end in _found(text)]


def without_secrets(text: str, known: Iterable[str] = ()) -> str:
    """Return the text with `HIDDEN` in place of each password and key, and of those that are `known` from elsewhere."""
    parts, done = [], 0
    for start, end in sorted((start, end) for _, start, end in _found(text)):
        if start >= done:
            parts += [text[done:start], HIDDEN]
        done = max(done, end)
    text = "".join([*parts, text[done:]])
    for secret in sorted((each for each in known if len(each) >= 4 and each in text), key=lambda s: (-len(s), s)):
        text = re.sub(rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])", HIDDEN, text)
    return text


def _found(text: str) -> Iterator[tuple[str, int, int]]:
    """Yield the kind and the span of each secret. Spans may overlap."""
    lowered = text.lower()
    for kind, cue, shape in _SHAPES:
        if cue in lowered:
            yield from ((kind, *found.span(found.lastgroup or 0)) for found in shape.finditer(text))
    if any(cue in lowered for cue in _CUES):
        for found in _NAMED.finditer(text):
            if named := _named_secret(found):
                kind, secret = named
                yield kind, found.start("secret"), found.start("secret") + len(secret)
    if any(name in lowered for name in _LOOSE_NAMES):
        for found in (found for shape in _LOOSELY_NAMED for found in shape.finditer(text)):
            value = found["secret"].rstrip(_PUNCTUATION)
            if _is_random(value) and not _STANDS_IN.match(value):
                yield _PASSWORD, found.start("secret"), found.start("secret") + len(value)


def _named_secret(found: re.Match[str]) -> tuple[str, str] | None:
    """Return the kind and the text of what follows a name such as "password", if that is a secret."""
    value = found["secret"].rstrip(_PUNCTUATION)
    if not value or _STANDS_IN.match(value):
        return None
    if found["pin"]:
        return ("a PIN", value) if value.isdecimal() and 4 <= len(value) <= 8 else None
    if found["any_key"]:
        return (_KEY, value) if _NOISE.match(value) else None
    if not found["password"]:
        return (_KEY, value) if len(value) >= 12 and " " not in value and _is_random(value) else None
    return _password(found, value)


def _password(found: re.Match[str], value: str) -> tuple[str, str] | None:
    if found["bare"] is not None:
        is_marked = _is_random(value) or (found["quote"] and found["bare"])
        return (_PASSWORD, value) if len(value) >= 6 and is_marked else None
    if found["quote"] or _is_random(value) or (value.isdecimal() and len(value) >= 4):
        return _PASSWORD, value
    clause = _CLAUSE.match(found["secret"] + found["rest"])
    return (_PASSWORD, clause[0]) if clause and _is_plain_password(clause[0]) else None


def _is_plain_password(clause: str) -> bool:
    """Whether what follows "the password is" is one odd word or a row of them, and not a remark about it."""
    words = clause.split()
    remarks = sum(bool(_REMARK.match(word)) for word in words)
    if len(words) > 3:
        return remarks * 4 <= len(words) and not _GRAMMAR.search(clause)
    return len(clause) >= 4 and not remarks


def _is_random(value: str) -> bool:
    """Whether a value mixes letters with digits or signs, as no word does."""
    inner = value.rstrip("!?")
    return any(each.isalpha() for each in inner) and any(each.isdigit() or each in "!@#$%^&*+" for each in inner)
