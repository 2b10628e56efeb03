"""An erasure's preview, the same in the command and on the page."""

from collections.abc import Iterator

from whyforget.model.erasure import Effects
from whyforget.model.text import count, join_and


def headline(effects: Effects) -> str:
    stores = [store.name for store in effects.stores]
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
    """Each change: its store, what happens, and the memory's text if it is to a memory."""
    for store in effects.stores:
        for memories, what in ((store.erased, "is erased"), (store.quoting, "loses a quotation")):
            for memory in memories:
                yield from ((store.name, f"{memory.id} {what}", wording) for wording in memory.wordings)
        for question in store.questions:
            yield store.name, f"exam question {question} is removed", None
        for document in store.documents:
            yield store.name, f"saved {document} is rewritten without it", None
        if store.reasons:
            yield (
                store.name,
                f"reasons and labels go from {count(len(store.reasons), 'ledger entry', 'ledger entries')}",
                None,
            )
    for id, content in effects.derived:
        yield effects.stores[0].name, f"{id} stays, but was derived from it and may say the same", content
