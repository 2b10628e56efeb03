"""How much of a store the checks of wording, and the models that know only English, can read."""

import polars as pl

from whyforget.model.text import fold

_SAMPLE = 1000
_OPENING = 300
_WORTH_SAYING = 0.1

_ENGLISH = (
    r"\b(?:the|and|is|are|has|have|had|of|at|with|from|his|their|she|they|it|my|not|that|does|likes|prefers"
    r"|lives|works|uses|wants|user|never|always)\b"
)
_FOREIGN = (
    r"\b(?:el|la|las?|los|un[ae]?|y|es|de|del|en|con|para|que|der|das|eine?|und|ist|mit|nicht|les?|et|est"
    r"|avec|uma?|em|il|di|che|het|een|och|yang)\b|\b\p{Ll}*[\p{Ll}--a-zµμ]"
)


def _openings(texts: pl.Series) -> pl.DataFrame:
    sample = texts.drop_nulls().gather_every(len(texts) // _SAMPLE + 1)
    return sample.cast(pl.String).str.slice(0, _OPENING).to_frame("text")


def _written_outside(scripts: str) -> pl.Expr:
    """A quoted name or a unit such as μg is too little to count."""
    text = fold(pl.col("text"))
    outside = text.str.count_matches(rf"[\p{{L}}--[\p{{Common}}{scripts}]]")
    return outside * 4 > text.str.count_matches(f"[{scripts}]")


def foreign_share(texts: pl.Series) -> float:
    """Of the texts that give a clue, those that are not English. It serves only to choose a model."""
    text = pl.col("text")
    foreign = pl.coalesce(
        pl.when(_written_outside(r"\p{Latin}")).then(True),
        pl.when(fold(text).str.contains(_ENGLISH)).then(False),
        pl.when(text.str.contains(_FOREIGN)).then(True),
    )
    return float(_openings(texts).select(foreign.mean()).item() or 0)


def not_covered(texts: pl.Series) -> str | None:
    """A caution, if much is written in a script that no covered language uses."""
    outside = _written_outside(r"\p{Latin}\p{Han}\p{Hiragana}\p{Katakana}")
    if (share := _openings(texts).select(outside.mean()).item() or 0) < _WORTH_SAYING:
        return None
    return (
        f"About {share:.0%} of the store is in a script that the checks of wording do not cover: "
        "safety facts, secrets and passed dates may be missed."
    )
