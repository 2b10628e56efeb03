"""An erasure's preview, the same in the command and on the page."""

from collections.abc import Iterator

from whyforget.model.erasure import Effects
from whyforget.model.text import count, join_and


def headline(effects: Effects) -> str:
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
            yield from ((store.name, f"{memory.id} is erased", wording) for wording in memory.wordings)
        for memory in store.quoting:
            changed = [new for old, new in zip(memory.wordings, memory.after, strict=True) if new != old]
            yield from ((store.name, f"{memory.id} loses a quotation", wording) for wording in changed)
            if not changed:
                yield store.name, f"{memory.id} loses a quotation from its topic or metadata", None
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
    for id, content in effects.similar:
        if id not in dict(effects.derived):
            yield effects.stores[0].name, f"{id} stays, and has those characters among other words", content
    for name in effects.elsewhere:
        yield name, "other memories of a user with this name stay, until they are erased there too", None
