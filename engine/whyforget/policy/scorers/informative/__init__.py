"""whyforget's own policy: keep what is most likely to be asked about, judged from the text alone.

A logistic model gives the odds that a question will need a memory. Its log-odds, scaled into 0–1, are the
sum of the named signals in `features.SIGNALS`. Under a size budget the order is by chance per size.
An explicit request adds the default policy's weight, and use a damped one.
Nothing fades, and no exam is ever read.
"""

import json
import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import polars as pl

from whyforget.model.errors import Notice
from whyforget.model.policy import Policy, RecordedPolicy
from whyforget.model.text import quote, size_in
from whyforget.policy.scorer import CLAMP, TERM, Row, Scorer, TermLabel, clamped
from whyforget.policy.scorers import default
from whyforget.policy.scorers.informative import wording
from whyforget.policy.scorers.informative.features import EDITION, SIGNALS, measure

WEIGHTS_FILE = Path(__file__).with_name("weights.json")
_WEIGHTS_FILES = {1: WEIGHTS_FILE.with_name("weights-1.json"), EDITION: WEIGHTS_FILE}
LOG_ODDS_PER_POINT = 16
"""So the default's +0.30 for an explicit request outweighs nearly any wording."""
SIZE_EXPONENT = 0.75
"""Under 1, since a question often needs several memories and the fitted odds are cautious."""
USUAL_TOKENS = 25
USE_DAMPING = 0.25
"""Makes the default weight 0.2 × log(1 + uses) in log-odds: past use says little of new questions."""
_WEIGHED = ".weighed"

Model = Mapping[str, Any]
"""For `notes` and for `dialogue`: a `base` in log-odds, and each measurement's `[mean, weight]`."""

# How each signal reads when it raises the score, and when it lowers it.
_LABELS = {
    "rare_words": ("rare or new words", "ordinary words"),
    "names": ("names something", "names little"),
    "when": ("says when", "says no date"),
    "specifics": ("specifics", "few specifics"),
    "personal": ("personal", "impersonal"),
    "event": ("something happened", "little happened"),
    "vagueness": ("concrete", "vague or an attitude"),
    "small_talk": ("not small talk", "small talk"),
    "topic": ("opens a topic", "repeats a topic"),
    "answer": ("answers a question", "answers no question"),
    "taken_up": ("taken up next", "not taken up"),
    "setting": ("place in its session", "place in its session"),
    "source": ("its source says much", "its source says little"),
    "standing": ("a standing fact", "not a standing fact"),
}


@cache
def _fitted(edition: int) -> Model:
    model: Model = json.loads(_WEIGHTS_FILES[edition].read_text(encoding="utf-8"))
    return model


def _edition(policy: Policy) -> int:
    return policy.edition if isinstance(policy, RecordedPolicy) else EDITION


def _signals(model: Model) -> list[str]:
    """Those that the model weighs."""
    return [signal for signal, names in SIGNALS.items() if names[0] in model["notes"]]


def weigh(state: pl.DataFrame, measured: pl.DataFrame, model: Model) -> pl.DataFrame:
    """The state with each signal of its text weighed."""

    def term(kind: str, signal: str) -> pl.Expr:
        if signal == "base":
            return pl.lit(0.5 + model[kind]["base"] / LOG_ODDS_PER_POINT)
        known = {name: model[kind][name] for name in SIGNALS[signal] if name in model[kind]}
        parts = ((pl.col(name) - mean) * weight for name, (mean, weight) in known.items())
        return pl.sum_horizontal(parts) / LOG_ODDS_PER_POINT

    terms = {
        signal + _WEIGHED: pl.when("dialogue").then(term("dialogue", signal)).otherwise(term("notes", signal))
        for signal in ("base", *_signals(model))
    }
    own = measured.lazy().select("row", "rarest_terms", "has_source", **terms).collect()
    weighed = state.join(own, "row", "left", maintain_order="left")
    return weighed.with_columns(pl.col(list(terms)).fill_null(0.0))


def _per_size(text: pl.Expr, policy: Policy) -> pl.Expr:
    """What turns log-odds into the logarithm of chance ÷ size."""
    if policy.unit == "memories":
        return pl.lit(0.0)
    usual = {"tokens": USUAL_TOKENS, "lines": 1}.get(policy.unit, 4 * USUAL_TOKENS)
    odds_to_chance = -((text - 0.5) * LOG_ODDS_PER_POINT).exp().log1p()
    size = (size_in(policy.unit).clip(1) / usual).log()
    return (odds_to_chance - SIZE_EXPONENT * size) / LOG_ODDS_PER_POINT


def _words_behind(row: Row, signal: str) -> list[str]:
    text = row["content"][:2000]
    if signal == "rare_words":
        words = re.findall(r"\w+", text.lower())
        stems = row["rarest_terms"] or []
        return [next((word for word in words if word.startswith(stem[:-1] or stem)), stem) for stem in stems]
    found = re.findall(wording.NAME, text) if signal == "names" else []
    cues = (wording.CUES[name] for name in SIGNALS[signal] if name in wording.CUES)
    return [*found, *(match[0].strip(" ,") for cue in cues for match in re.finditer(cue, text.lower()))]


class Informative(Scorer):
    name = "informative"
    summary = "What is most likely to be asked about stays, judged from its words. Nothing fades."
    traits = ("reads-words",)
    edition = EDITION

    def prepare(self, state: pl.DataFrame, policy: Policy) -> pl.DataFrame:
        edition = _edition(policy)
        return weigh(state, measure(state, edition), _fitted(edition))

    def score(self, state: pl.DataFrame, policy: Policy) -> pl.DataFrame:
        edition, uses = _edition(policy), pl.col("access_count")
        use = uses if edition == 1 else USE_DAMPING * uses.log1p()
        from_text = {signal: pl.col(signal + _WEIGHED) for signal in ("base", *_signals(_fitted(edition)))}
        text = pl.sum_horizontal(from_text.values())
        terms = from_text | {
            "explicit": default.weighted(pl.col("explicit"), policy.salience.explicit),
            "use": default.weighted(use, policy.salience.use),
            "size": _per_size(text, policy),
        }
        return clamped(state, terms)

    def word_terms(self, row: Row, policy: Policy) -> dict[str, TermLabel]:
        words = {"base": TermLabel("base")}
        for signal in _signals(_fitted(_edition(policy))):
            if signal == "source" and not row["has_source"]:
                words[signal] = TermLabel("source text", "absent")
                continue
            raises, lowers = _LABELS[signal]
            helps = row[TERM + signal] > 0
            # Vague words are evidence when they hurt; all others when they help.
            behind = _words_behind(row, signal) if helps != (signal == "vagueness") else []
            evidence = ", ".join(quote(word, 30) for word in list(dict.fromkeys(behind))[:4])
            words[signal] = TermLabel(raises if helps else lowers, "given", evidence)
        size = TermLabel("value for its size" if policy.unit != "memories" else "size does not count")
        return words | default.request_and_use(row) | {"size": size} | CLAMP

    def notices(self, live: pl.DataFrame, policy: Policy) -> list[Notice]:
        message = "This policy reads English wording, and was fitted on conversations about people's lives."
        return [Notice("informative", f"{message} Check it against your own exam; its forecasts are rough.")]
