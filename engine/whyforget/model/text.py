"""Memory text: its size, its words and search terms, and quoting it in sentences."""

import re
from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Literal, get_args

import polars as pl
import Stemmer

from whyforget.model.secrets import without_secrets

Unit = Literal["memories", "tokens", "characters", "bytes", "lines"]
UNITS: tuple[Unit, ...] = get_args(Unit)
CHARACTERS_PER_TOKEN = 4
OWN_TOKENS = "size_tokens"
"""The key of a memory's metadata for its system's own count, which stands in place of the estimate."""
UNSPACED_SCRIPTS = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー"
UNSEEN = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]")
"""Control and direction characters, which can hide text or show it in another order."""
_UNSEEN_IN_JSON = rb"\x7f|\xc2[\x80-\x9f]|\xd8\x9c|\xe2\x80[\x8e\x8f\xaa-\xae]|\xe2\x81[\xa6-\xa9]"


def size_in(unit: Unit) -> pl.Expr:
    """How much of a cap each memory uses."""
    content = pl.col("content")
    characters = content.str.len_chars()
    lines = content.str.strip_suffix("\n").str.count_matches("\n", literal=True) + 1
    # As a pattern, the name selects nothing where there is no metadata, as for a summary.
    counted = pl.col("^metadata$").str.extract(rf'"{OWN_TOKENS}": ?"?(\d{{1,12}})').cast(pl.Int64)
    sizes = {
        "memories": pl.lit(1),
        "tokens": pl.coalesce(counted, (characters + CHARACTERS_PER_TOKEN - 1) // CHARACTERS_PER_TOKEN),
        "characters": characters,
        "bytes": pl.coalesce("size_bytes", content.str.len_bytes()),
        "lines": pl.coalesce("size_lines", lines),
    }
    return sizes[unit].cast(pl.Int64)


def fold(text: pl.Expr) -> pl.Expr:
    """Text with letter case and Unicode spelling made uniform."""
    return text.str.normalize("NFKC").str.to_lowercase().str.replace_all("’", "'", literal=True)


def unaccented(text: pl.Expr) -> pl.Expr:
    """Folded, and without the accents of western European languages."""
    return fold(text).str.replace_many(list("áàâãäçéèêëíìîïñóòôõöúùûü"), list("aaaaaceeeeiiiinooooouuuu"))


def phrase_pattern(phrase: pl.Expr) -> pl.Expr:
    """A regular expression that finds the phrase at the start of a word of folded text.

    So "allerg" finds "allergic", while "eat" does not find "meat".
    """
    folded = fold(phrase).str.strip_chars()
    escaped = folded.str.escape_regex().str.replace_all(r"\s+", r"\s+")
    starts_a_word = folded.str.contains(rf"^[\w--[{UNSPACED_SCRIPTS}]]")
    return pl.when(starts_a_word).then(rf"(?:^|[\W_{UNSPACED_SCRIPTS}])" + escaped).otherwise(escaped)


def mentions(text: pl.Expr, phrases: Sequence[str]) -> pl.Expr:
    """Whether the text has any of the phrases, whatever the letter case."""
    if not phrases:
        return pl.lit(False)
    patterns = pl.DataFrame({"phrase": list(phrases)}).select(phrase_pattern(pl.col("phrase"))).to_series()
    return fold(text).str.contains("|".join(patterns))


def is_one_of(label: pl.Expr, names: Sequence[str]) -> pl.Expr:
    """Whether a type or topic is among the names, whatever the letter case."""
    if not names:
        return pl.lit(False)
    wanted = [name.strip().lower() for name in names]
    return label.str.strip_chars().str.to_lowercase().is_in(wanted).fill_null(False)


def has_topic(names: Sequence[str]) -> pl.Expr:
    """Whether a memory has any of the topics. Several topics share the field, separated by commas."""
    if not names:
        return pl.lit(False)
    any_part = pl.col("topic").str.split(",").list.eval(is_one_of(pl.element(), names)).list.any()
    return is_one_of(pl.col("topic"), names) | any_part.fill_null(False)


def visible(text: str) -> str:
    """With each control or direction character as its escape, such as \\x1b or \\u202e."""
    return UNSEEN.sub(lambda found: ascii(found[0])[1:-1], text)


def visible_json(text: bytes) -> bytes:
    """The same JSON, with those characters escaped."""
    return re.sub(_UNSEEN_IN_JSON, lambda found: b"\\u%04x" % ord(found[0].decode()), text)


def shorten(text: str, width: int = 80) -> str:
    """`one_line` of a user's words. Secrets go first, since part of one would no longer be recognised."""
    return one_line(without_secrets(text[: width * 8 + 400]), width)


def one_line(text: str, width: int = 80) -> str:
    """Of at most `width` characters."""
    line = visible(" ".join(text[: width * 8].split()))
    return line if len(line) <= width else line[: width - 1].rstrip() + "…"


def quote(text: str, width: int = 80) -> str:
    """How a user's words enter a sentence. The redactor finds them by the marks, so none is nested."""
    line = shorten(text, width).replace("“", "‘").replace("”", "’")
    return "“" + re.sub(r"(?<=[^.])\.$", "", line) + "”"


def without_quotes(sentence: str) -> str:
    """With an ellipsis for the words in each `quote`."""
    return re.sub("“[^”]*”", "“…”", sentence)


def count(number: int, singular: str, plural: str | None = None) -> str:
    """Such as "1 memory" or "1,200 memories"."""
    if plural is None:
        plural = singular[:-1] + "ies" if singular.endswith("ry") else singular + "s"
    return f"{number:,} {singular if number == 1 else plural}"


def percent(share: float) -> str:
    return f"{share * 100:.10g}%"


def amount(number: int, unit: Unit) -> str:
    """A size with its unit, tokens being labelled as the estimate that they are."""
    singular = {"memories": "memory", "tokens": "estimated token"}.get(unit, unit[:-1])
    return count(number, singular)


def unit_label(unit: Unit) -> str:
    return "estimated tokens" if unit == "tokens" else unit


def cap_label(cap: int, unit: Unit) -> str:
    """Such as "a cap of 16 memories" or "a cap of 2,048 estimated tokens"."""
    return f"a cap of {amount(cap, unit)}"


def with_cap_units(table: pl.DataFrame, unit: Unit) -> pl.DataFrame:
    """For display: each column of caps, such as "minimum cap", has the unit in its heading."""
    caps = [name for name in table.columns if name.endswith("cap")]
    return table.rename({name: f"{name.replace('_', ' ')} ({unit_label(unit)})" for name in caps})


def ranges(numbers: Sequence[int], word: str = "and") -> str:
    """Such as "1 to 4, 6 and 7"."""
    parts: list[str] = []
    for _, pairs in groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0]):
        run = [str(number) for _, number in pairs]
        parts += [f"{run[0]} to {run[-1]}"] if len(run) > 2 else run
    return join_and(parts, word)


def join_and(parts: Sequence[str], word: str = "and") -> str:
    return f" {word} ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def first_few(names: Sequence[str], most: int, shown: Callable[[str], str] = str) -> str:
    """Such as "Ana, Ben and 3 more"."""
    rest = len(names) - most
    return join_and([*map(shown, names[:most]), *[f"{rest:,} more"] * (rest > 0)])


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
    run = pl.col("run")
    runs = folded.select("text", run=pl.col("folded").str.extract_all(rf"[{UNSPACED_SCRIPTS}]+"))
    starts = runs.explode("run").drop_nulls().with_columns(start=pl.int_ranges(run.str.len_chars()))
    starts = starts.explode("start")
    singles, pairs = (starts.select("text", term=run.str.slice("start", length)) for length in (1, 2))
    singles = singles.filter(pl.col("term").str.contains(r"[\p{Han}\p{Hangul}]"))
    return pl.concat([singles, pairs.filter(pl.col("term").str.len_chars() == 2)])
