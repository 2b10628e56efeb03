import polars as pl
import pytest

from whyforget.model.language import foreign_share, not_covered

ENGLISH = ["Takes 50 μg of it with Tomás", "Make a backup first", "The van is in the yard", "Visits Zoë"]
COVERED = ["Tiene una canoa", "Wohnt in Köln und mag Tee", "Não gosta de café", "喜欢爬山", "山登りが好き"]
OTHER_SCRIPTS = ["등산을 좋아한다", "Любит чай", "მიყვარს ჩაი"]


@pytest.mark.parametrize("text", [*ENGLISH, *COVERED, *OTHER_SCRIPTS])
def test_only_another_script_is_not_covered_and_only_english_is_not_foreign(text):
    assert bool(not_covered(pl.Series([text]))) == (text in OTHER_SCRIPTS)
    assert foreign_share(pl.Series([text])) == (text not in ENGLISH)


def test_the_share_leaves_out_what_gives_no_clue():
    assert foreign_share(pl.Series([COVERED[0], *[ENGLISH[0]] * 3, "42", None])) == 0.25
    assert foreign_share(pl.Series([], dtype=pl.String)) == 0
