"""A pruning's preview in words."""

from collections.abc import Iterator

from whyforget.model.pruning import Pruning
from whyforget.model.text import count, ranges
from whyforget.model.times import day


def headline(pruning: Pruning, name: str) -> str:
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
