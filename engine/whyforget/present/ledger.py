"""Ledger entries in words, for the command and the page alike."""

import polars as pl

_VERDICTS = {"passes": "passes the gate", "fails": "fails the gate", "not graded": "not graded"}
_KIND = pl.col("kind")

KIND = (
    pl.when("withdrawn")
    .then(_KIND + " (withdrawn)")
    .when("pruned")
    .then(_KIND + " (snapshot pruned)")
    .when("undone")
    .then(_KIND + " (undone)")
    .otherwise(_KIND)
    .alias("kind")
)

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
