"""Where a text holds a password, token, key or card number. Nothing is ever verified with its issuer."""

import re
from collections.abc import Iterator, Mapping
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple

import polars as pl

HIDDEN = "[hidden]"

_PASSWORD = (
    r"pass ?(?:word|phrase)|passwd|pwd|\bpw\b|passwort|kennwort|contrase[ñn]a|mot de passe"
    "|senha|palavra-passe|(?:seed|recovery) phrase|密码|密碼|口令|パスワード"
)
_CODE = (
    "pin(?:[ -]?(?:code|number))?|passcode|cvv|cvc|geheimzahl|暗証番号|clave|code (?:secret|d['’]acc[eè]s)"
    "|(?:door|gate|alarm|access|security|safe|lock|lockbox|garage|entry|recovery|backup|unlock) "
    "(?:code|combination)|(?:t[üu]r|zugangs)code|c[óo]digo de (?:acceso|acesso|seguridad)"
)
_KEY = "token|key|secret|credentials?|login|bearer|schl[üu]ssel|cl[ée]|chave|密钥|令牌|キー|トークン"
MAY_HOLD_ONE = (
    rf"(?i){_PASSWORD}|(?:{_CODE}|{_KEY}).*[0-9]|[a-z0-9_-]{{20}}|://[^ ]+@|private key"
    "|[0-9]{4}[ -]?[0-9]{4}|xox.-|hooks.slack|(?:log-?in|sign-in|cred).*/"
)
"""True of every text with a secret. Both Polars and `re` read it."""

_CUE = re.compile(
    rf"(?:(?P<password>{_PASSWORD})|(?<![a-z])(?P<code>{_CODE})|(?:(?<![a-z])|(?<=api))(?P<key>{_KEY}))"
    "(?![a-zà-ÿ])",
    re.I,
)
_LINK = (
    r"\s(?:is|was|to|reads|es|era|ist|lautet|est|é)(?:\s+(?:now|still|ahora|jetzt|agora))?[\s:]"
    "|[:=：是为為はが]"
)
_AFTER_LINK = re.compile(rf"(?P<between>[^\n,;。，]{{0,50}}?)(?:{_LINK})[\s*:：=、]*", re.I)
_VALUE = re.compile(r"[\"'“‘`«「„]\s?(?P<quoted>[^\n\"'”“’`»」]{3,200})[\"'”“’`»」]|(?P<bare>[!-~À-ÿ]+)")
_VALUE_FIRST = re.compile(r"(\S+) (?:is|as) (?:the|my|her|his|their|our|a) (?:[\w-]+ ){0,2}$", re.I)
_IN_BRACKETS = re.compile(
    r"(?: (?:was |is |now )*(?:reset|changed?)|(?: (?:for|to|of)(?: [\w-]+){1,3})?(?: (?:was|is|now"
    r"|set|to|updated"
    r"|rotated))*)[\s:=*]*[(\[]`?(?![A-Z]+-\d+[)\]]|#\d|v?\d+\.\d)(?P<value>[^\s()\[\]`]{6,})`?[)\]]"
)
_LOGIN = re.compile(
    r"(?i:\b(?:log-?in|sign-in|cred(?:ential)?s?))(?: (?:for|to|at|on|of|details|info)\b[\w .-]{0,30}?)?"
    r"(?:[*:=]+| is| are| as)[\s*]*"
    r"[^\s/]+(?P<spaced> )?/ ?[`\"']?(?P<value>[^\s/`\"']{3,}[^\s/`\"'.,;)])(?=[`\"'.,;)]*(?:\s|$))"
)
_WAYS_TO_LOG_IN = re.compile(
    r"pass|pwd|oauth|saml|oidc|token|log|sign|regist|email|phone|google|github|magic"
)
_ODD = re.compile(r"\d|[!@#$%^&*_+]\w|\w[@#$%^&*]|[a-z][A-Z].*[A-Z]")
_ONLY_A_PREFIX = re.compile(r"[(`\"']*[\w-]{1,20}[-_](?:\*|\.\.\.|…|<|[xX]{4,}\b)", re.A)
# "Key" opens the clause and means "main", as in "Key cron jobs:".
_MEANS_MAIN = re.compile(
    r"(?:^|[*#|.:;] ?|- )(key) (?!(?:for|of|to|is|was|in|on|from|values|details)\b)"
    r"(?:[a-z]+ ){0,2}(?:[a-z]{2,}s|id|name|job|task|file|commit)\**(?::| \()",
    re.I | re.M,
)
_CLAUSE = re.compile(r"[^\W\d_]+(?:[ -][^\W\d_]+){0,23}(?=[.,;!)]|\s*$)", re.M)
_GROUPED_DIGITS = re.compile(r"\d{2,4}(?: \d{2,4})+")
_NO_VALUE = re.compile(
    r"[\[<{/~].*|[$%][{(].*|\$[A-Z_]+\d?|%\w+%|%s|\(\D*"
    r"|\w+://.*|[*x•.]+|[A-Z]+(?:_[A-Z0-9]+)+|\d{4}-\d\d-\d\d.*|\d\d?:\d\d|\d+(?:st|nd|rd|th|\+)"
    r"|\d+-[a-z]{3,}|(?i:1password|[2m]fa|oauth2?|sha-?\d+|aes-?\d+|argon2\w*|base64|pbkdf2|ed25519)"
    r"|\S+@\S+\.[a-z]+|\S*\.(?:env|md|txt|json|ya?ml|toml|pem|py|js|com|org)|os\.env.*|process\.env.*"
)
_ORDINARY = """
a an the in on at of for from with by to and or but not no too very so her his their my our your its it this
that same still now never always only also weak strong long short wrong right incorrect invalid valid secure
insecure safe secret private unknown lost forgotten stolen reset set kept old new easy hard simple complex
blank empty optional mandatory necessary important different unique random ok fine good bad none null true
false string str case sensitive here there somewhere due en el la muy de su un una segura débil larga corta
incorrecta zu sehr im nicht ein sicher schwach falsch abgelaufen geheim trop très dans le faible oublié
expiré muito na não fraca forte errada change use log sign be get access
"""
_ORDINARY_WORDS = frozenset(_ORDINARY.split())
_ABOUT_PASSWORDS = re.compile(
    r"\s*(?:manager|policy|reset|length|hint|field|rule|hash|expir|rotation|protect|管理"
    r"|change(?!d (?:from \S+ )?to ))",
    re.I,
)
_CARD = re.compile(
    r"(?<![\w.-])(?:[2-6]\d{14,15}|[2-6]\d{3}([ -])(?:\d{4}\1\d{4}\1\d{4}|\d{6}\1\d{4,5}))(?!-?\d)", re.A
)
_OTHER_NUMBER = re.compile(r"\b(?:order|tracking|imei|serial|invoice|ticket|parcel|id)\b\D{0,20}$", re.I)
_PRIVATE_KEY = re.compile(r"-*BEGIN [A-Z0-9 ]*PRIVATE KEY.*?(?:END [A-Z0-9 ]*PRIVATE KEY-*|\Z)", re.S)
_NEWER_KEYS = re.compile(
    r"(?:sk-|[sr]k_(?:live|test)_|github_pat_|gh[pousr]_|hf_|gsk_|npm_|AIza)(?=[\w-]*\d)[\w-]{20,}", re.A
)
_PLUGINS = (
    "aws azure_storage_key basic_auth discord github_token gitlab_token jwt mailchimp npm openai pypi_token "
    "sendgrid slack square_oauth stripe telegram_token"
)
_REST_OF_TOKEN = re.compile(r"[\w+/=-]*", re.A)
_WORD = re.compile(r"[\wÀ-ÿ!@#$%^&*+][\wÀ-ÿ!@#$%^&*+.-]{4,}[\wÀ-ÿ!@#$%^&*+]", re.A)
_NAMES_AN_ID = re.compile(
    r"(?i)(?:^|[_ ])(?:ids?|scopes?|user|store|successor|derived_from|hash|head|fingerprint|kind|status)$"
)
_NAMES_A_SENTENCE = re.compile(
    r"(?i)(?:sentences?|message|mends?|because|why|headline|detail|command|tie_break|merge|cause)$"
)


class Secret(NamedTuple):
    start: int
    end: int
    what: str
    """Such as "a password"."""
    sure: bool = True


def secrets_in(text: str) -> list[Secret]:
    """They may overlap."""
    if not re.search(MAY_HOLD_ONE, text):
        return []
    return [*_known_shapes(text), *_cards(text), *_logins(text), *_in_prose(text)]


def without_secrets(text: str) -> str:
    """The text with each secret's value replaced by `HIDDEN`."""
    secrets = secrets_in(text)
    if any(secret.what == "a password" for secret in secrets):
        secrets += _like_passwords(text)
    return _replaced(text, secrets)


def sentence_without_secrets(sentence: str) -> str:
    """For one of our own, whose ids, hashes and figures must stay as they are.

    So nothing is hidden on a guess or from within a word, and a quoted "password" names nothing after it.
    """

    def hide(found: re.Match[str]) -> str:
        sure = [each for each in secrets_in(found[0]) if each.sure and found[0][each.start] not in "-_"]
        return _replaced(found[0], sure)

    return re.sub("[^“”]+", hide, sentence)


def data_without_secrets(value: Any, name: str = "") -> Any:
    """Texts, frames, and lists and objects of them. A field's `name` tells ids and sentences from text."""
    if _NAMES_AN_ID.search(name) and not isinstance(value, Mapping | pl.DataFrame | list | tuple):
        return value
    if isinstance(value, str):
        return sentence_without_secrets(value) if _NAMES_A_SENTENCE.search(name) else without_secrets(value)
    if isinstance(value, pl.DataFrame):
        return value.with_columns(data_without_secrets(column, column.name) for column in value)
    if isinstance(value, pl.Series):
        return _column_without_secrets(value)
    if isinstance(value, Mapping):
        return {key: data_without_secrets(each, str(key)) for key, each in value.items()}
    return [data_without_secrets(each, name) for each in value] if isinstance(value, list | tuple) else value


def _column_without_secrets(column: pl.Series) -> pl.Series:
    if column.dtype == pl.String:
        suspects = column.filter(column.str.contains(MAY_HOLD_ONE)).unique()
        return column.replace({text: data_without_secrets(text, column.name) for text in suspects})
    if not column.dtype.is_nested():
        return column
    texts = column.to_frame().select(pl.struct(pl.all()).struct.json_encode()).to_series()
    if not texts.str.contains(MAY_HOLD_ONE).any():
        return column
    rows = column.to_list()
    hidden = data_without_secrets(rows, column.name)
    return column if hidden == rows else pl.Series(column.name, hidden, column.dtype)


def _replaced(text: str, secrets: list[Secret]) -> str:
    parts, done = [], 0
    for start, end, *_ in sorted(secrets):
        if start >= done:
            parts += [text[done:start], HIDDEN]
        done = max(done, end)
    return "".join([*parts, text[done:]])


def _like_passwords(text: str) -> Iterator[Secret]:
    """Beside one password, a word of letters and digits may be another: "was X, the new one is Y"."""
    for word in _WORD.finditer(text):
        mixed = re.search("[A-Za-z]", word[0]) and re.search("[0-9]", word[0])
        if mixed and not _NO_VALUE.fullmatch(word[0]):
            yield Secret(*word.span(), "a password", sure=False)


@cache
def _shapes() -> list[re.Pattern[str]]:
    """The patterns of detect-secrets, which is slow to import."""
    modules = [import_module(f"detect_secrets.plugins.{name}") for name in _PLUGINS.split()]
    return [
        pattern
        for module in modules
        for plugin in vars(module).values()
        if isinstance(plugin, type) and plugin.__module__ == module.__name__
        for pattern in getattr(plugin, "denylist", ())
    ]


def _known_shapes(text: str) -> Iterator[Secret]:
    for found in _PRIVATE_KEY.finditer(text):
        yield Secret(*found.span(), "a private key")
    if not re.search(r"[\w-]{20}|://|xox|(?i:aws)", text, re.A):
        return
    for pattern in (*_shapes(), _NEWER_KEYS):
        for found in pattern.finditer(text):
            if found[0].startswith("://"):
                if not _NO_VALUE.fullmatch(found[1]):
                    yield Secret(*found.span(1), "a password in an address")
            elif _ONLY_A_PREFIX.match(text, found.start()):
                continue
            elif not re.fullmatch("[A-Za-z]", text[found.start() - 1 : found.start()]):
                rest = _REST_OF_TOKEN.match(text, found.end())
                yield Secret(found.start(), (rest or found).end(), "a key or token")


def _cards(text: str) -> Iterator[Secret]:
    for found in _CARD.finditer(text):
        digits = [int(digit) for digit in reversed(found[0]) if digit.isdigit()]
        luhn = sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])
        before = text[max(0, found.start() - 40) : found.start()]
        named = bool(re.search("(?i)card|visa|amex|tarjeta|karte|cart[eã]|卡|カード", before))
        if luhn % 10 == 0 and (named or not _OTHER_NUMBER.search(before)):
            yield Secret(*found.span(), "a card number", named or bool(found[1]))


def _logins(text: str) -> Iterator[Secret]:
    """The second half of "login: name / value"."""
    for found in _LOGIN.finditer(text):
        value = found["value"]
        odd = bool(_ODD.search(value)) and bool(found["spaced"] or len(value) >= 6)
        word = found["spaced"] and value.islower() and not _WAYS_TO_LOG_IN.match(value)
        if (odd or word) and not _NO_VALUE.fullmatch(value):
            yield Secret(*found.span("value"), "a password", odd)


def _in_prose(text: str) -> Iterator[Secret]:
    adjectives = {found.start(1) for found in _MEANS_MAIN.finditer(text)}
    for cue in _CUE.finditer(text):
        kind = str(cue.lastgroup)
        what = {"password": "a password", "code": "an access code", "key": "a key or token"}[kind]
        inside = _IN_BRACKETS.match(text, cue.end())
        if inside and _fits(inside["value"], kind, linked=False):
            yield Secret(*inside.span("value"), what)
        if _ABOUT_PASSWORDS.match(text, cue.end()) or cue.start() in adjectives:
            continue
        starts: list[tuple[int, bool]] = []
        at = cue.end()
        # "The password to the safe is X" has two words that could lead to the value.
        while len(starts) < 3 and (link := _AFTER_LINK.match(text, at)) and ". " not in link[0]:
            starts.append((at := link.end(), True))
        if not text.startswith((":", "="), cue.end()) and not inside:
            starts.append((cue.end() + text.startswith(" ", cue.end()), False))
        if before := _VALUE_FIRST.search(text, max(0, cue.start() - 80), cue.start()):
            starts.append((before.start(), False))
        spans = [span for start, linked in starts if (span := _value_at(text, start, kind, linked))]
        yield from (Secret(*span, what) for span in spans)
        if not spans and kind == "password" and (span := _words_after(text, cue.end())):
            yield Secret(*span, what, sure=False)


def _value_at(text: str, start: int, kind: str, linked: bool) -> tuple[int, int] | None:
    if kind == "code" and (groups := _GROUPED_DIGITS.match(text, start)):
        return groups.span()
    if not (found := _VALUE.match(text, start)) or (kind == "key" and _ONLY_A_PREFIX.match(text, start)):
        return None
    value = found["quoted"] or found["bare"].rstrip(".,;:)\"'`")
    start = found.start(str(found.lastgroup))
    return (start, start + len(value)) if _fits(value, kind, linked, bool(found["quoted"])) else None


def _fits(value: str, kind: str, linked: bool, quoted: bool = False) -> bool:
    digits = len(re.findall(r"\d", value))
    if kind == "key":
        fits = len(value) >= 10 and digits >= 2 and bool(re.fullmatch(r"(?=.*[A-Za-z])\S+", value))
        fits &= not _ONLY_A_PREFIX.match(value)
    elif kind == "code":
        fits = digits >= 3 and "." not in value
    else:
        fits = quoted or (bool(_ODD.search(value)) and len(value) >= (4 if linked else 6))
    return fits and not _NO_VALUE.fullmatch(value)


def _words_after(text: str, at: int) -> tuple[int, int] | None:
    """Plain words, as in "the password is sunflower", but not "is weak" or "is stored there"."""
    link = _AFTER_LINK.match(text, at)
    found = link and _CLAUSE.match(text, link.end())
    if not (link and found) or ". " in link[0] or link[0].endswith(" to "):
        return None
    words = re.split("[ -]", found[0].lower())
    plain = not _ORDINARY_WORDS.isdisjoint(words) or words[0].endswith(("ed", "ing", "ly"))
    return None if plain or len(found[0]) < 4 or max(found[0]) > "ÿ" else found.span()
