"""Signals inferred from English wording, by small named rules, where the file gives no value.

The rules favour precision: a wrong `activity`, hearsay or `status` makes a true fact fade, while a
missed one only leaves the signal absent.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import polars as pl

from whyforget.model.record import RECORD
from whyforget.model.store import Store

HEARSAY_AUTHORITY = 0.3

# The start of a memory, past any bullet, emphasis or label such as "IMPORTANT:".
_OPENING = r"^[\s*_>#•-]*(?:(?:important|critical|note|warning|nb|remember)[*_]*[:!,][\s*_]*)?"
_AGENT = r"(?:the )?(?:assistant|agent)"


def _compiled(pattern: str) -> str:
    # ASCII word edges keep the regex engine on its fast path in text of any language.
    pattern = pattern.replace(r"\b", r"(?-u:\b)").replace("'", "['’]").replace(" ", r"(?:[*_]*\s+[*_]*)")
    return f"(?i){pattern}"


@dataclass(frozen=True)
class Rule:
    name: str
    signal: str
    value: str | bool | float
    pattern: str
    opens: bool = False
    """The pattern counts only at the start of the memory."""
    unless: str | None = None
    """Cancels a match if it is found in the matched words."""

    @property
    def regex(self) -> str:
        return _compiled((_OPENING if self.opens else r"\b") + f"({self.pattern})")

    def words(self, text: pl.Expr) -> pl.Expr:
        """The words that matched; null if none did."""
        words = text.str.extract(self.regex)
        return pl.when(~words.str.contains(_compiled(self.unless))).then(words) if self.unless else words


# "Never deploy" is an order; "Never eats", "Always wanted" and "Don't know" report something.
_NOT_AN_ORDER = (
    r" (?:\w*[^s\W]s|\w{2,}[^e\W]ed|used|\w{3,}ing|been|had|was|were|went|gone|seen|saw|met|did|done|felt|got"
    r"|knew|known|made|took|taken|ate|eaten|thought|heard|told|said|kept|drank|flown|driven|mind|forget|worry"
    r"|know|like|think|have|want|remember|really|a|an|the|in|on|at|so|very|too|again|before|late|early"
    r"|happy|busy|tired|ready|good|great|there|here|up)$"
)

# Within a signal, the first rule that matches wins.
RULES: tuple[Rule, ...] = (
    Rule(
        "told-to-remember",
        "explicit",
        True,
        r"(?:always )?remember(?: that\b| this\b| to\b|[*_]*[:,])|(?:don't|do not|never) forget\b"
        r"|(?:keep|bear) in mind\b|for future reference\b",
        opens=True,
    ),
    Rule(
        "asked-to-remember",
        "explicit",
        True,
        r"please (?:remember|don't forget|do not forget)\b"
        r"|(?:asked|asks) to remember (?:that|this)\b"
        rf"|(?:asked|asks|told|wants) (?:me|us|you|{_AGENT}) to (?:remember|memori[sz]e)\b",
    ),
    Rule("marked-done", "activity", True, r"\[x\]|(?:task )?(?:done|completed|finished)[*_]*:", opens=True),
    Rule(
        "task-report",
        "activity",
        True,
        r"(?:fixed|deployed|merged|refactored|debugged|re-?ran|restarted|rebased|reverted|bumped|patched)"
        r" (?:the|a|an|pr|bug|issue)\b|(?:closed|resolved) (?:the )?(?:ticket|issue|bug)\b"
        rf"|{_AGENT} (?:has )?(?:finished|completed|fixed|sent|drafted|generated|ran)\b",
        opens=True,
    ),
    Rule(
        "second-hand",
        "authority",
        HEARSAY_AUTHORITY,
        r"(?:reportedly|allegedly|supposedly|rumou?r has it|rumou?red to|heard a rumou?r"
        r"|(?:someone|somebody|a colleague|a co-?worker) (?:said|says|claimed|claims|mentioned))\b",
    ),
    Rule(
        "unconfirmed",
        "authority",
        HEARSAY_AUTHORITY,
        r"apparently\b|(?:(?:i|we|(?:the )?user) )?heard (?:that|from \w+(?: \w+)? that)\b"
        r"|(?:unconfirmed|unverified|rumou?r|hearsay)[*_]*:",
        opens=True,
    ),
    Rule(
        "standing-order",
        "type",
        "rule",
        r"(?:please )?(?:(?:you|we) (?:should )?)?(?:never|always|do not|don't)(?: ever)? [a-z]+\b",
        opens=True,
        unless=_NOT_AN_ORDER + r"|^(?:you|we) (?:never|always|do not|don't)",
    ),
    Rule("rule-label", "type", "rule", r"(?:rule|policy)[*_]*:|(?:you|we) must\b|from now on\b", opens=True),
    Rule(
        "obligation",
        "type",
        "rule",
        rf"(?:must (?:never|always|not)|{_AGENT} (?:must|should (?:never|always))|under no circumstances)\b",
    ),
    Rule(
        "decided",
        "type",
        "decision",
        r"decision[*_]*:|(?:(?:we|(?:the )?team) (?:have |has )?(?:decided|agreed|chose|settled on)"
        r"|decided|it was (?:decided|agreed))\b",
        opens=True,
    ),
    Rule(
        "how-to",
        "type",
        "procedural",
        r"(?:how to|steps (?:to|for)|step 1)\b|(?:procedure|runbook|workflow|steps)[*_]*:"
        r"|to [^,:.\n]{2,60}[,:] (?:first|run|use|open|call|click|go to)\b",
        opens=True,
    ),
    Rule(
        "status-label", "type", "status", r"(?:(?:current )?status|wip|in progress|blocked)[*_]*:", opens=True
    ),
    Rule(
        "passing-state",
        "type",
        "status",
        r"(?:build|ci|pipeline|server|service|site|staging|tests?) (?:is|are) (?:currently|temporarily)"
        r" (?:down|failing|broken|blocked|offline|red)\b",
    ),
    Rule("prefers", "type", "preference", r"(?:prefers|(?:i|we) prefer|would rather)\b"),
    Rule(
        "likes",
        "type",
        "preference",
        r"(?:(?:the )?user )?(?:likes|dislikes|loves|hates)\b|(?:my )?favou?rite \w+ is\b|preference[*_]*:",
        opens=True,
    ),
)
SIGNALS = tuple(dict.fromkeys(rule.signal for rule in RULES))


def infer_signals(store: Store) -> Store:
    """The same store with `inferred` filled in. Its records are untouched."""
    columns = [column for signal in SIGNALS for column in _infer(store.records, signal)]
    fingerprint = hashlib.sha256(f"{store.fingerprint} inferred by {RULES}".encode()).hexdigest()
    return replace(store, inferred=pl.DataFrame(columns), fingerprint=fingerprint)


def worded_as_rule(text: pl.Expr) -> pl.Expr:
    """Whether the text reads as a standing instruction, whatever its type."""
    return pl.any_horizontal(rule.words(text).is_not_null() for rule in RULES if rule.value == "rule")


def _infer(records: pl.DataFrame, signal: str) -> list[pl.Series]:
    open_rows = records[signal].is_null().arg_true()
    texts = pl.DataFrame({"row": open_rows, "content": records["content"].gather(open_rows)})
    found = _first_matches(texts, [rule for rule in RULES if rule.signal == signal])
    columns = []
    for part, dtype in (("inferred", RECORD[signal]), ("rule", pl.String()), ("words", pl.String())):
        column = pl.repeat(None, records.height, dtype=dtype, eager=True).alias(f"{signal}_{part}")
        columns.append(column if found.is_empty() else column.scatter(found["row"], found[part]))
    return columns


def _first_matches(texts: pl.DataFrame, rules: Sequence[Rule]) -> pl.DataFrame:
    content = pl.col("content")
    # Finding is far cheaper than extracting, and most memories match nothing.
    texts = texts.filter(content.str.contains("|".join(f"(?:{rule.regex})" for rule in rules)))
    matches = [
        texts.select("row", words=rule.words(content))
        .drop_nulls()
        .with_columns(rule=pl.lit(rule.name), inferred=pl.lit(rule.value, RECORD[rule.signal]))
        for rule in rules
    ]
    return pl.concat(matches).unique("row", keep="first").sort("row")
