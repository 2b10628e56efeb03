"""Memories that hold a password, token, key or card number."""

from collections.abc import Iterator

import polars as pl

from whyforget.analysis.finding import Finding
from whyforget.model.secrets import MAY_HOLD_ONE, secrets_in, without_secrets
from whyforget.model.text import join_and, quote

__all__ = ["secrets", "without_secrets"]

_MEND = "Erase it, and change the secret. Forgetting only hides a memory, so the value stays in the store."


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
