"""From text to search terms."""

import polars as pl
import Stemmer

from whyforget.model.text import UNSPACED_SCRIPTS, fold

# English words that say how a question is asked, not what it is about.
_STOP_WORDS = """
a about an and are as at be been but by can could d did do does for from had has have he her hers him his
how i if in into is it its ll m me my of on or our re s she should so t that the their them there these
they this those to ve was we were what when where which who whom why will with would you your
"""
STOP_WORDS = _STOP_WORDS.split()


def terms_of(texts: pl.Series) -> pl.DataFrame:
    """One row for each term of each text, as (`text`, `term`), `text` being its index."""
    folded = texts.to_frame("folded").select(fold(pl.col("folded"))).with_row_index("text")
    return pl.concat([_stems(folded), _character_pairs(folded)])


def _stems(folded: pl.DataFrame) -> pl.DataFrame:
    word = pl.col("folded").str.extract_all(rf"[\w--[_{UNSPACED_SCRIPTS}]]+")
    words = folded.select("text", word=word).explode("word").filter(~pl.col("word").is_in(STOP_WORDS))
    distinct = words["word"].unique()
    plain = distinct.str.normalize("NFD").str.replace_all(r"[\u0300-\u036f]", "")
    stems = pl.Series(Stemmer.Stemmer("english").stemWords(plain.to_list()), dtype=pl.String)
    return words.select("text", term=pl.col("word").replace_strict(distinct, stems, return_dtype=pl.String))


def _character_pairs(folded: pl.DataFrame) -> pl.DataFrame:
    """Scripts without spaces are indexed by overlapping pairs, and by characters that can be a word.

    A Thai or kana letter is not one: nearly every text would share some with the question.
    """
    runs = folded.select("text", run=pl.col("folded").str.extract_all(rf"[{UNSPACED_SCRIPTS}]+")).explode(
        "run"
    )
    starts = (
        runs.drop_nulls().with_columns(start=pl.int_ranges(pl.col("run").str.len_chars())).explode("start")
    )
    singles, pairs = (
        starts.select("text", term=pl.col("run").str.slice("start", length)) for length in (1, 2)
    )
    singles = singles.filter(pl.col("term").str.contains(r"[\p{Han}\p{Hangul}]"))
    return pl.concat([singles, pairs.filter(pl.col("term").str.len_chars() == 2)])
