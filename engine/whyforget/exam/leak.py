"""An exam that asks the very searches which fed the use counts flatters any policy that rewards use."""

import polars as pl

from whyforget.model.errors import Notice
from whyforget.model.record import IDENTITY
from whyforget.model.text import count
from whyforget.policy.ranking import Ranking


def leak(ranking: Ranking, questions: pl.DataFrame) -> tuple[Notice, ...]:
    store = ranking.store
    if store.searches is None or store.events.is_empty():
        return ()
    counted = store.events.filter(pl.col("at") <= ranking.as_of, kind="use")
    fed = store.searches.join(counted, [*IDENTITY, "at"], "semi").select("scope", text="question")
    if not (leaked := questions.join(fed, ["scope", "text"], "semi").height):
        return ()
    message = (
        f"The log's uses come from the same searches as {leaked:,} of the exam's"
        f" {count(questions.height, 'question')}, so the exam flatters any policy that rewards use."
        " Go by the backtest, or grade without the log."
    )
    return (Notice("leak", message),)
