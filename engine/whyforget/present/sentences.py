"""Previews, ledger entries and figures in words, the same in the commands and on the page."""

from collections.abc import Iterator
from decimal import Decimal

import polars as pl

from whyforget.model.previews import Effects, Pruning
from whyforget.model.text import count, join_and, ranges
from whyforget.model.times import day
from whyforget.policy.explain import SMALLEST_SHOWN, Explanation, apart


def erasure_headline(effects: Effects) -> str:
    stores = [store.name for store in effects.stores]
    if effects.id is None:
        copies = f", and {count(effects.copies, 'copy', 'copies')} in other stores" if effects.copies else ""
        return f"User {effects.scope}: {count(effects.memories, 'memory')} in {stores[0]}{copies}."
    if not effects.wordings:
        return (
            f"Memory {effects.id} was only in pruned snapshots: its text is gone, and cannot be recognised."
        )
    copies = f" and {count(effects.copies, 'copy', 'copies')}" if effects.copies else ""
    return (
        f"Memory {effects.id}{copies}: {count(len(effects.wordings), 'wording')},"
        f" in {count(len(stores), 'store')} ({join_and(stores)})."
    )


def changes(effects: Effects) -> Iterator[tuple[str, str, str | None]]:
    """Each change: its store, what happens, and a memory's text: as it will read, if it stays."""
    for store in effects.stores:
        for memory in store.erased:
            yield from ((store.name, f"memory {memory.id} is erased", wording) for wording in memory.wordings)
        for memory in store.quoting:
            changed = [new for old, new in zip(memory.wordings, memory.after, strict=True) if new != old]
            yield from ((store.name, f"memory {memory.id} loses a quotation", wording) for wording in changed)
            if not changed:
                yield store.name, f"memory {memory.id} loses a quotation from its topic or metadata", None
        for question in store.questions:
            yield store.name, f"exam question {question} is removed", None
        for document in store.documents:
            yield store.name, f"saved {document} is rewritten without it", None
        if store.reasons:
            entries = count(len(store.reasons), "ledger entry")
            yield store.name, f"reasons and labels go from {entries}", None
    own = effects.stores[0].name
    for id, content in effects.derived:
        yield own, f"memory {id} stays, but was derived from it and may say the same", content
    for id, content in effects.similar:
        if id not in dict(effects.derived):
            yield own, f"memory {id} stays, and has those characters among other words", content
    for name in effects.elsewhere:
        yield name, "other memories of a user with this name stay, until they are erased there too", None


_VERDICTS = {"passes": "passes the gate", "fails": "fails the gate", "not graded": "not graded"}
_KIND = pl.col("kind")
_MARKS = {"withdrawn": "withdrawn", "pruned": "snapshot pruned", "undone": "undone"}
KIND = pl.coalesce(*(pl.when(mark).then(_KIND + f" ({said})") for mark, said in _MARKS.items()), _KIND)

_CAP = pl.format("cap {} {}", "cap", "unit").fill_null("no cap")
_POLICY = pl.format("{}, policy {}", _CAP, "policy")
_SERVED = pl.format(", serving {}% of {} searches", (100 * pl.col("served")).floor().cast(int), "searches")
_VERDICT = pl.col("verdict").replace(_VERDICTS).fill_null("no verdict recorded") + _SERVED.fill_null("")
DETAIL = (
    pl.when(_KIND == "sign-off")
    .then(pl.format("{}, {}", _POLICY, _VERDICT))
    .when(_KIND.is_in(["import", "withdraw", "sync"]))
    .then(pl.format("snapshot {}", "snapshot"))
    .when(_KIND == "stopped")
    .then(pl.lit("a guard stopped the pass"))
    .when(_KIND == "prune")
    .then(pl.lit("snapshots removed, whose passes no longer replay"))
    .when("found")
    .then(pl.lit("found so in the live store"))
    .when(pl.col("rank").is_not_null())
    .then(pl.format("rank {}, {}", "rank", _CAP))
    .otherwise(_POLICY)
    .alias("detail")
)
"""What an entry says besides its memory, reason and value."""


def pruning_headline(pruning: Pruning, name: str) -> str:
    if not pruning.snapshots:
        return f"{name} has no snapshot to prune from before {day(pruning.before)}."
    going = count(len(pruning.snapshots), "snapshot")
    return f"{going} of {name} from before {day(pruning.before)}: {ranges(pruning.snapshots)}."


def consequences(pruning: Pruning) -> Iterator[str]:
    if passes := pruning.passes:
        entries = (
            f"entry {passes[0]}" if len(passes) == 1 else f"from entry {passes[0]} to entry {passes[-1]}"
        )
        yield f"{count(len(passes), 'pass', 'passes')} can no longer be replayed ({entries})."
    if pruning.memories:
        yield (
            f"Only these snapshots hold {count(pruning.memories, 'memory')}. For such a memory, `why` and"
            " `ask` will find no text and give no verdict; the ledger will still list each decision on it."
        )
    if pruning.versions:
        yield (
            f"They alone hold {count(pruning.versions, 'version')} of memories. A wording that goes with them"
            " can no longer be searched for, and a later `erase` will not recognise it elsewhere."
        )
    if pruning.spared:
        yield (
            "This store's ids change from one export to the next, and the ledger's can be followed only"
            f" through some of the old snapshots. Those stay: {ranges(pruning.spared)}."
        )
    yield f"The ledger, policies and exams stay, and so does the newest snapshot, {pruning.newest}."


class Figures:
    """An explanation's numbers, rounded so that they still add up."""

    def __init__(self, why: Explanation) -> None:
        self.strength, self.line = apart(why.strength, why.line.strength if why.line else -1)
        """These two are exactly as the explanation's sentence gives them."""
        # A strength such as 4.8e-07 is what is left when the steps cancel.
        places = 3 if why.strength < SMALLEST_SHOWN else max(3, len(self.strength.partition(".")[2]))
        unit = Decimal(10) ** -places
        total = Decimal(self.strength).quantize(unit)
        self.salience = Decimal(why.salience).quantize(unit) if why.decay else total
        self.steps = _summing_to(
            self.salience, {term.signal: Decimal(term.value) for term in why.terms}, unit
        )
        """By signal. The terms sum to `salience`, and with `decay` to `strength`."""
        if why.decay:
            self.steps["decay"] = total - self.salience


def _summing_to(total: Decimal, exact: dict[str, Decimal], unit: Decimal) -> dict[str, Decimal]:
    """Largest remainders: those that rounding moved most are rounded the other way."""
    shown = {name: value.quantize(unit) for name, value in exact.items()}
    short = total - sum(shown.values())
    step = unit.copy_sign(short)
    for name in sorted(exact, key=lambda name: (shown[name] - exact[name]) * step)[: int(short / step)]:
        shown[name] += step
    return shown


def signed(value: Decimal) -> str:
    return f"{'-' if value < 0 else '+'}{abs(value):f}"
