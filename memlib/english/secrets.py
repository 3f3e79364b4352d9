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
    (_PASSWORD, "sshpass", pattern(r"\bsshpass -p ?['\"]?(?![$<{*\[])(?P<secret>[^\s'\"]{4,})")),
    (_PASSWORD, "mysql", pattern(r"\bmysql\w* (?:[^\n]{0,200}? )?-p(?![$<{*\[])(?P<secret>[^\s'\"]{4,})")),
)
_CUES = ("pass", "pwd", "secret", "token", "key", "pin", "phrase")
_NAMED = pattern(
    r"""(?ix) (?: (?<![a-z]) | (?<=pg) | (?-i: (?<=[a-z])(?=[A-Z]) ) )
    (?: (?P<password> pass(?:word|wd|phrase|code) | (?<=_)pwd | (?<=_)pass | (?:seed|recovery)[ _]phrase )
      | (?P<pin> pin (?:[ _](?:code|number))? )
      | (?:api|access|secret|private|licen[cs]e|encryption|recovery)[ _-]?key | (?<=_)key | secret | token
      | (?P<any_key> key ) )
    (?: [*_"'`]{0,2} (?P<aside>[ ]\([^\n()]{1,40}\))? [ ]? (?P<sign>[:=]) (?:[*_]{1,2}(?=\s))?
      | (?: [ ](?:for|to|on|of|at)[ ][^\n:=,;]{1,40}? )?
        (?: [ ](?:is|was)(?:[ ](?:now|still|just))?:? | [ ]?: | [ ]= | ['’]s )(?=[ ])
      | (?P<bare> (?:[ ]to)? (?=[ ]) ) )
    [ ]{0,8} [*]{0,2}+
    (?= (?P<quote>["'`“‘])? (?P<secret> (?(quote) [^\n"'`”’]{1,200} | \S{1,200} ) ) (?P<rest> [^\n]{0,200} ) )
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
        (?: [ ]* (?:[:=|>：]|[-–—][ ]) \s* | [ ]? [は是为] [ ]? | (?<=ь)[ ] | (?<=,[ ]pass)[ ]
          | (?:[ ](?:for|to|of)[ ][^\n.]{{1,40}}?)? [ ](?:is|are|will[ ]be|ist|lautet|est|es|é)[ ] )
        [*]{{0,2}}+ ["'`“]? (?P<secret> (?:(?![<|;"'`])[!-~]){{6,200}} )"""
    ),
    pattern(r"(?i)(?<!\S)(?P<secret>[!-~]{6,200}) (?:is|as) (?:my|the|our) (?:\w+ )?password(?! (?!for|and|now)\w)"),
)
_LOGIN = pattern(
    r"""(?x) (?<![^\s(`*"'=\\]) (?P<user> [A-Za-z][\w.+-]{0,40} (?P<mail>@[\w-]{1,40}\.[\w.-]{2,40})? ) [`*"']{0,2}
    (?: / | [ ]/[ ] | : ) [`*"']{0,2} (?= (?P<secret> [^\s/`"'|]{4,64} ) (?![^\s`"'|]) )"""
)
"""Matches whatever is written like `user/password`. Most of that is a path, a branch or a choice of two things."""
_BOTH_NAMED = pattern(r"(?i)\b(?:user|login|e-?mail)\w* ?[/:] ?(?:pass\w*|pwd?)[*_]* ?(?:[:=]|is)[ *_`]*$")
_ANNOUNCED = pattern(
    r"""(?ix) (?: \b(?:log[ -]?in|sign[ -]?in|cred\w*|account)s?\b (?: [^\n:=]{0,40} [:=] | [ ](?:is|are|with|as) )?
      | \d+(?:\.\d+){3} (?::\d+)? ) [ *_`(,–—-]* (?:\S*[.:]\S+[ ,(`]+)? $"""
)
_USUAL_USER = pattern(r"(?i)admin(?:istrator)?|root")
_FILE_OR_REFERENCE = pattern(r".*(?:\.[a-z]{1,5}|@v?[\d.]+|@[\da-f]{7,40})$|[a-z_-]+#(?:\d+|[a-z_]+)$|v\d|.*\.\w+#")
_TABLE = pattern(r"(?m)^(?P<head>[^|\n]*\|.*)\n[ >|:-]{3,}\r?\n(?P<rows>(?:[^|\n]*\|.*\n?)+)")
_KINDS_OF_CHARACTERS = pattern(r"[A-Z]?[a-z]+|[A-Z]+|\d+|[!@#$%^&*+]+")
_SIGNED = pattern(r"(?=.*[a-z])(?=.*[A-Z])(?=.*\d).*(?:[!$%^&*]|#(?!(?:[A-Z]+-)?\d+\W*$)|@(?!v?\d+[.-]))")
"""Matches what a rule for passwords demands: both cases, a digit, and a sign that is not an issue's or a version's."""
_PARTICIPLE = pattern(r"-[a-z]{3,}ed$")
_PUNCTUATION = ".,;:)*"
# Sorting, caching and music have keys too.
_NOISE = pattern(r"(?=(?:[A-Za-z]*\d){3})(?=\w*[a-z])(?=\w*[A-Z])[A-Za-z0-9]{24}")
_STANDS_IN = pattern(
    r"(?i)[$<{\[(%~/\\]|[\w.+-]+@[a-z-]+(?:\.[a-z-]+)+$|\.\.?/|[*x•.…]+$|\w+://|\w+(?:\.\w+)*[(\[]|(?:os|self|env|process|config|settings|args)\."
    r"|(?:1password|bitwarden|keepass\w*|lastpass|argon2\w*|sha-?\d+|base64|utf-?8|[\d-]+-?[a-z]*-(?:char|digit)\w*)$"
    r"|(?-i:[A-Z]+(?:_[A-Z0-9]+)+)$"
)
_CLAUSE = pattern(r"(?i).+?(?=[.,;:)]*(?:$| (?:(?:and|but|so|if|for|now|btw)\b|[-–—(]))|[.,;:)]+ )")
_SMALL_WORDS = "a|an|the|my|our|your|in|on|at|by|to|of|as|is|with|from|under|not|no|too|what|that|this|it|when|every"
_GRAMMAR = pattern(rf"(?i)\b(?:{_SMALL_WORDS})\b")
_REMARK = pattern(
    rf"(?i)(?:{_SMALL_WORDS}|[\w-]+(?:ed|ing|ly|ble|ory|where)|none|never|very|same|there|here|also|only|kept|set|reset|"
    r"sent|(?:un)?known|written|forgot(?:ten)?|change|lost|gone|stolen|hidden|wrong|right|(?:in)?correct|(?:in)?valid|weak|strong|"
    r"long|short|safe|(?:in)?secure|secret|private|empty|blank|null|true|false|optional|fine|okay|good|different|"
    r"complex|case-\w+|string|text|see|ask|use|must|should|will|password|tbd|min|\d+)\W*$"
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
            if _is_random(value) and not (
                _STANDS_IN.match(value) or ("/" in value and _FILE_OR_REFERENCE.match(value))
            ):
                yield _PASSWORD, found.start("secret"), found.start("secret") + len(value)
        yield from _in_tables(text)
    if "/" in text or ":" in text:
        yield from _in_logins(text)


def _in_tables(text: str) -> Iterator[tuple[str, int, int]]:
    """Yield the passwords in a table's column that is named for them."""
    for table in _TABLE.finditer(text) if "-|" in text or "- |" in text else ():
        titles = [title.strip(" *_").lower() for title in table["head"].split("|")]
        for row in re.finditer(r".+", table["rows"]):
            for title, cell in zip(titles, re.finditer(r"[ `*]*([^|]*?)[ `*]*(?:\||$)", row[0]), strict=False):
                if (
                    title in _LOOSE_NAMES
                    and " " not in cell[1]
                    and _is_random(cell[1])
                    and not _STANDS_IN.match(cell[1])
                ):
                    start = table.start("rows") + row.start() + cell.start(1)
                    yield _PASSWORD, start, start + len(cell[1])


def _in_logins(text: str) -> Iterator[tuple[str, int, int]]:
    """Yield the passwords that follow a user's name."""
    for found in _LOGIN.finditer(text):
        value, start = found["secret"].rstrip(_PUNCTUATION), found.start("secret")
        if value and not _STANDS_IN.match(value) and _is_login(found, value):
            yield _PASSWORD, start, start + len(value)


def _is_login(found: re.Match[str], value: str) -> bool:
    """Whether a pair is a user and a password. The less that says so, the odder the password must look."""
    user, before = found["user"], found.string[max(found.start() - 100, 0) : found.start()].rpartition("\n")[2]
    if _BOTH_NAMED.search(before):
        return not _REMARK.match(value) or value.isdecimal()
    if _FILE_OR_REFERENCE.match(value):
        return False
    is_usual = bool(_USUAL_USER.fullmatch(user))
    has_colon = found.string[found.start("secret") - 1] == ":"
    if not _is_random(value) or (has_colon and not any(map(str.isdigit, value))):
        return is_usual and (value == user or "cred" in before.lower()) and bool(_ANNOUNCED.search(before))
    is_two_names = user.istitle() and value.istitle() and value.isalnum()
    if is_usual or found["mail"] or (_ANNOUNCED.search(before) and not is_two_names):
        return len(value) >= 7
    is_host = bool(re.search(r"\.\w{2,3}$", user))
    return not (is_host or has_colon) and len(value) >= 8 and (_is_noise(value) or bool(_SIGNED.match(value)))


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
        value = re.split(r"""["'<>]|&(?=\w+=)""", value)[0]
        has_odd_part = any(len(part) >= 8 and _is_random(part) for part in re.split(r"[-_.]", value))
        is_assigned = found["sign"] == "=" or found["quote"]
        is_key = len(value) >= 12 and " " not in value and _is_random(value) and (has_odd_part or is_assigned)
        return (_KEY, value) if is_key and (found["bare"] is None or _has_long_run(value)) else None
    return _password(found, value)


def _has_long_run(value: str) -> bool:
    """Whether a value has more letters and digits in a row than a name with a number in it does."""
    return any(len(part) >= 12 and len(re.findall(r"\d+", part)) > 1 for part in re.split(r"[\W_]", value))


def _password(found: re.Match[str], value: str) -> tuple[str, str] | None:
    if found["bare"] is not None or found["aside"]:
        is_phrase = "/" in value or _FILE_OR_REFERENCE.match(value) or not any(map(str.isdigit, value))
        is_marked = (_is_random(value) and not is_phrase) or _is_noise(value) or (found["quote"] and found["bare"])
        return (_PASSWORD, value) if len(value) >= 6 and is_marked else None
    if found["quote"] or _is_random(value) or (value.isdecimal() and len(value) >= 4):
        return _PASSWORD, value
    clause = _CLAUSE.match(found["secret"] + found["rest"])
    words = clause[0].rstrip("*") if clause else ""
    if found[0].endswith("="):
        words = value  # A setting ends at the next space.
    if " " in words and found["sign"] and "phrase" not in found["password"].lower() and not _says_whose(found):
        return None
    return (_PASSWORD, words) if _is_plain_password(words) else None


def _says_whose(found: re.Match[str]) -> bool:
    """Whether "password" has a thing's name before it, as in `Wifi password`. `Forgot password` only names a topic."""
    before = re.search(r"([^\W_]+)[ _-]\Z", found.string[max(found.start() - 30, 0) : found.start()])
    return before is not None and not _REMARK.match(before[1])


def _is_plain_password(clause: str) -> bool:
    """Whether what follows "the password is" is one odd word or a row of them, and not a remark about it."""
    words = clause.split()
    remarks = sum(bool(_REMARK.match(word)) for word in words)
    if len(words) > 3:
        return remarks * 4 <= len(words) and not _GRAMMAR.search(clause)
    return len(clause) >= 4 and not remarks


def _is_random(value: str) -> bool:
    """Whether a value mixes letters with digits or signs, as no word does. Markdown's emphasis is no part of it."""
    inner = value.rstrip("!?").strip("*_")
    is_mixed = any(map(str.isalpha, inner)) and any(each.isdigit() or each in "!@#$%^&*+" for each in inner)
    return is_mixed and not _PARTICIPLE.search(inner)


def _is_noise(value: str) -> bool:
    """Whether a value changes between letters, digits and signs so often that it cannot be a name or a version."""
    part = max(re.split(r"[-.:=,]", value), key=len)
    changes = len(_KINDS_OF_CHARACTERS.findall(part))
    is_mixed = value not in (value.lower(), value.upper())
    return changes >= 6 and len(part) < 2.5 * changes and is_mixed and any(map(str.isdigit, value))
