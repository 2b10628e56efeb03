"""The embedding models on offer, and which one was chosen on this machine."""

from dataclasses import dataclass

import polars as pl

from whyforget.model.errors import InputError
from whyforget.recall.embedding import held_folder
from whyforget.recall.hybrid import DEFAULT_MODEL
from whyforget.recall.language import foreign_share
from whyforget.recall.vectors import cache_path


@dataclass(frozen=True)
class OfferedModel:
    name: str
    megabytes: int
    multilingual: bool = False

    @property
    def is_downloaded(self) -> bool:
        return held_folder(self.name) is not None


ENGLISH = OfferedModel(DEFAULT_MODEL, 23)
MULTILINGUAL = OfferedModel(
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", 480, multilingual=True
)
_CHOICE = "model.txt"


def chosen() -> str | None:
    """None if its files have gone since, so that using it never needs a connection."""
    try:
        name = cache_path().with_name(_CHOICE).read_text("utf-8", "replace").strip()
    except OSError:
        return None
    return name if name in (ENGLISH.name, MULTILINGUAL.name) and held_folder(name) else None


def choose(name: str, file: str = _CHOICE) -> None:
    choice = cache_path().with_name(file)
    try:
        choice.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        choice.write_text(name, "utf-8")
    except OSError as error:
        problem = f"the choice of model cannot be saved ({error.strerror})"
        raise InputError(
            str(choice), problem, "Set WHYFORGET_CACHE to a folder that can be written"
        ) from None


def suggested_model(texts: pl.Series) -> OfferedModel:
    """The multilingual one if a quarter of the texts are in other languages than English."""
    return MULTILINGUAL if foreign_share(texts) >= 0.25 else ENGLISH
