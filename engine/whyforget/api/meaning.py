"""The model that searches by meaning. Its modules are imported on use, since NumPy is slow to import."""

from typing import TYPE_CHECKING

import polars as pl

from whyforget.model.errors import Progress
from whyforget.model.language import languages_in

if TYPE_CHECKING:
    from whyforget.recall.models import Offer


def suggested_model(texts: pl.Series) -> "Offer":
    """The multilingual one if a quarter of the texts are in other languages than English."""
    from whyforget.recall.models import ENGLISH, MULTILINGUAL

    foreign = sum(share for code, share in languages_in(texts.drop_nulls()).items() if code != "en")
    return MULTILINGUAL if foreign >= 0.25 else ENGLISH


def chosen_model() -> str | None:
    """The model that the dashboard asks with, if one was chosen and is still on this machine."""
    from whyforget.recall.models import chosen

    return chosen()


def choose_model(name: str, progress: Progress | None = None) -> None:
    """Download one of the models on offer if need be, and use it from now on."""
    from whyforget.recall.embedding import load_embedder
    from whyforget.recall.models import choose

    load_embedder(name, progress)
    choose(name)
