import polars as pl
import pytest

from whyforget.model.language import languages_in

TEXTS = {
    "en": "Takes 50 μg of it with Tomás",
    "es": "Tiene una canoa",
    "de": "Wohnt in Köln und mag Tee",
    "fr": "Elle habite à Lyon",
    "pt": "Não gosta de café",
    "it": "Le piace il mare",
    "zh": "喜欢爬山",
    "ja": "山登りが好き",
    "ko": "등산을 좋아한다",
    "ru": "Любит чай",
    "und": "მიყვარს ჩაი",
}


@pytest.mark.parametrize("code", TEXTS)
def test_a_text_is_known_by_its_script_or_its_words(code):
    assert languages_in(pl.Series([TEXTS[code]])) == {code: 1}


def test_shares_leave_out_what_gives_no_clue():
    texts = pl.Series([TEXTS["es"], *[TEXTS["en"]] * 3, "42", None])
    assert list(languages_in(texts).items()) == [("en", 0.75), ("es", 0.25)]
    assert languages_in(pl.Series([], dtype=pl.String)) == {}
