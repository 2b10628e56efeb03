"""Signals inferred from English wording, by small named rules, where the file gives no value.

The rules favour precision: a wrong `activity`, hearsay or `status` makes a true fact fade, while a
missed one only leaves the signal absent.
"""

import hashlib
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

    def findings(self, text: pl.Expr) -> list[pl.Expr]:
        value = pl.lit(self.value, RECORD[self.signal])
        return [value.alias("inferred"), pl.lit(self.name).alias("rule"), self.words(text).alias("words")]


# "Never deploy" is an order; "Never eats", "Always wanted" and "Don't know" report something.
_NOT_AN_ORDER = (
    r" (?:\w*[^s\W]s|\w{2,}[^e\W]ed|used|\w{3,}ing|been|had|was|were|went|gone|seen|saw|met|did|done|felt|got"
    r"|knew|known|made|took|taken|ate|eaten|thought|heard|told|said|kept|drank|flown|driven|mind|forget|worry"
    r"|know|like|think|have|want|remember|really|a|an|the|in|on|at|so|very|too|again|before|late|early"
    r"|happy|busy|tired|ready|good|great|there|here|up)$"
)

_UNLESS = {"standing-order": _NOT_AN_ORDER + r"|^(?:you|we) (?:never|always|do not|don't)"}

# By the signal and value that they set. Within a signal, the first rule that matches wins.
# A leading ^ ties the whole pattern, with all its alternatives, to the memory's opening.
_PATTERNS: dict[tuple[str, str | bool | float], dict[str, str]] = {
    ("explicit", True): {
        "told-to-remember": r"^(?:always )?remember(?: that\b| this\b| to\b|[*_]*[:,])"
        r"|(?:don't|do not|never) forget\b|(?:keep|bear) in mind\b|for future reference\b",
        "asked-to-remember": r"please (?:remember|don't forget|do not forget)\b"
        r"|(?:asked|asks) to remember (?:that|this)\b"
        rf"|(?:asked|asks|told|wants) (?:me|us|you|{_AGENT}) to (?:remember|memori[sz]e)\b",
    },
    ("activity", True): {
        "marked-done": r"^\[x\]|(?:task )?(?:done|completed|finished)[*_]*:",
        "task-report": r"^(?:fixed|deployed|merged|refactored|debugged|re-?ran|restarted|rebased|reverted"
        r"|bumped|patched) (?:the|a|an|pr|bug|issue)\b|(?:closed|resolved) (?:the )?(?:ticket|issue|bug)\b"
        rf"|{_AGENT} (?:has )?(?:finished|completed|fixed|sent|drafted|generated|ran)\b",
    },
    ("authority", HEARSAY_AUTHORITY): {
        "second-hand": r"(?:reportedly|allegedly|supposedly|rumou?r has it|rumou?red to|heard a rumou?r"
        r"|(?:someone|somebody|a colleague|a co-?worker) (?:said|says|claimed|claims|mentioned))\b",
        "unconfirmed": r"^apparently\b|(?:(?:i|we|(?:the )?user) )?heard (?:that|from \w+(?: \w+)? that)\b"
        r"|(?:unconfirmed|unverified|rumou?r|hearsay)[*_]*:",
    },
    ("type", "rule"): {
        "standing-order": r"^(?:please )?(?:(?:you|we) (?:should )?)?"
        r"(?:never|always|do not|don't)(?: ever)? [a-z]+\b",
        "rule-label": r"^(?:rule|policy)[*_]*:|(?:you|we) must\b|from now on\b",
        "obligation": rf"(?:must (?:never|always|not)|{_AGENT} (?:must|should (?:never|always))"
        r"|under no circumstances)\b",
    },
    ("type", "decision"): {
        "decided": r"^decision[*_]*:|(?:(?:we|(?:the )?team) (?:have |has )?"
        r"(?:decided|agreed|chose|settled on)|decided|it was (?:decided|agreed))\b",
    },
    ("type", "procedural"): {
        "how-to": r"^(?:how to|steps (?:to|for)|step 1)\b|(?:procedure|runbook|workflow|steps)[*_]*:"
        r"|to [^,:.\n]{2,60}[,:] (?:first|run|use|open|call|click|go to)\b",
    },
    ("type", "status"): {
        "status-label": r"^(?:(?:current )?status|wip|in progress|blocked)[*_]*:",
        "passing-state": r"(?:build|ci|pipeline|server|service|site|staging|tests?) (?:is|are)"
        r" (?:currently|temporarily) (?:down|failing|broken|blocked|offline|red)\b",
    },
    ("type", "preference"): {
        "prefers": r"(?:prefers|(?:i|we) prefer|would rather)\b",
        "likes": r"^(?:(?:the )?user )?(?:likes|dislikes|loves|hates)\b|(?:my )?favou?rite \w+ is\b"
        r"|preference[*_]*:",
    },
}
RULES = tuple(
    Rule(name, signal, value, pattern.removeprefix("^"), pattern.startswith("^"), _UNLESS.get(name))
    for (signal, value), patterns in _PATTERNS.items()
    for name, pattern in patterns.items()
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
    rules, content = [rule for rule in RULES if rule.signal == signal], pl.col("content")
    # Finding is far cheaper than extracting, and most memories match nothing.
    texts = texts.filter(content.str.contains("|".join(f"(?:{rule.regex})" for rule in rules)))
    matches = pl.concat(texts.select("row", *rule.findings(content)) for rule in rules)
    found = matches.drop_nulls().unique("row", keep="first").sort("row")
    return [
        part.clear(records.height).scatter(found["row"], part).alias(f"{signal}_{part.name}")
        for part in found.drop("row")
    ]
