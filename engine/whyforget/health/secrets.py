"""Memories that hold a password, token, key or card number."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from whyforget.health.finding import Finding
from whyforget.model.secrets import MAY_HOLD_ONE, secrets_in
from whyforget.model.text import join_and, quote

_MEND = "Erase it, and change the secret. Forgetting only hides a memory, so the value stays in the store."
_MEND_EARLIER = "Erase it from the workspace or delete the earlier export, and change the secret."


def secrets(memories: pl.DataFrame) -> Iterator[Finding]:
    """One finding a memory. `quote` leaves the value out."""
    suspects = memories.select("row", "scope", "id", "content").filter(
        pl.col("content").str.contains(MAY_HOLD_ONE)
    )
    for row, scope, id, content in suspects.iter_rows():
        if found := secrets_in(content):
            sure = [secret for secret in found if secret.sure]
            what = join_and(list(dict.fromkeys(secret.what for secret in sure or found)))
            message = f"{quote(content, 80)} {'holds' if sure else 'possibly holds'} {what}."
            yield Finding("secret", (id,), message, _MEND, scope, (row,), bool(sure))


def earlier_secrets(earlier: pl.DataFrame, memories: pl.DataFrame) -> Iterator[Finding]:
    """Those of `earlier` wordings that `memories` no longer have."""
    wording = ["scope", "id", "content"]
    suspects = earlier.filter(pl.col("content").str.contains(MAY_HOLD_ONE)).select(wording)
    now = memories.filter(pl.col("deleted_at").is_null())
    gone = suspects.unique(maintain_order=True).join(now, wording, "anti", maintain_order="left")
    for found in secrets(gone.with_row_index("row")):
        message = f"{found.message} It is only in an earlier snapshot or export."
        yield replace(found, message=message, mend=_MEND_EARLIER, rows=())
