"""Splits live memories into word stems, and finds the pairs that share enough to be compared."""

import polars as pl
import Stemmer

from whyforget.model.record import INDEX_NAME, in_file
from whyforget.model.text import STOP_WORDS, UNSPACED_SCRIPTS, fold

MOST_SHARING = 20
"""A term in more of a user's memories than this pairs none of them, which keeps time linear."""
_LONGEST = 600

NEGATION = (
    r"\b(?:no longer|any ?more|not|no|never|cannot|\w+n't|stopped|quit|gave up|given up|ya no|nunca|não|"
    r"nicht(?: mehr)?|kein\w*(?: mehr)?|nie|ne|pas(?: d[e'])?|jamais|non|niet|geen|inte|больше не|не)\b"
    r"|\bn'|不再|不|没有?|沒有?|戒了?|ない|ません|やめ"
)
DAYS = (
    r"\b(?:(?:mon|tues|wednes|thurs|fri|satur|sun)days?|lunes|martes|miércoles|jueves|viernes|sábados?|"
    r"domingos?|(?:mon|diens|donners|frei|sams|sonn)tags?|mittwochs?|(?:lun|mar|mercre|jeu|vendre|same)dis?|"
    r"dimanches?|\w+-feiras?|january|february|march|april|june|july|"
    r"august|september|october|november|december)\b"
    r"|(?:周|週|星期)[一二三四五六日天]|[月火水木金土日]曜日?"
)
_OTHERS = (
    r"\b(?:sister|brother|mother|father|mom|mum|dad|parent|wife|"
    r"husband|partner|son|daughter|kid|child|children|"
    r"\w*friend|colleague|coworker|boss|manager|neighbou?r|cousin|aunt|"
    r"uncle|niece|nephew|grand[mpfsd]\w+|dog|cat|"
    r"herman[oa]|madre|padre|hij[oa]|schwester|bruder|mutter|vater|sœur|frère|mère|père|irmão?|mãe|pai)s?\b"
    r"|[妈媽爸母父姐妹哥弟姉兄妻夫娘]|朋友|友人|同事|同僚|儿子|女儿|息子"
)
_EVENT = (
    r"\b(?:was|were|had|did|went|ran|bought|paid|spent|took|got|made|"
    r"met|saw|ate|sent|won|lost|sold|gave|wrote|"
    r"said|told|slept|drank|drove|flew|came|left|found|yesterday|today|ago|last (?:night|week|month|year)|"
    r"used to|previously|formerly|ayer|gestern|hier|ontem)\b"
    r"|^(?:\w+ )?\w{2,}[^e\W]ed\b|^\W*(?:on )?\d{4}-\d\d|昨[天日]|以前|"
    r"曾经|[买去吃跑花]了|(?:った|した|んだ)\W*$"
)
_USER = (
    r"\b(?:(?:the |el |la |der |die |l'|o |a )?(?:user|usuari[oa]|"
    r"usuári[oa]|(?:be)?nutzer(?:in|s)?|utilisat\w+)"
    r"(?:'s)?)\b|^(?:i|my|she|he|her|his|they|their)\b|^(?:用户|用戶|我|ユーザー?|私)[的のはが]?"
)
_FILLER = (
    r"\b(?:now|currently|still|actually|really|recently|just|also|very|"
    r"these days|ahora|jetzt|maintenant|agora)\b"
    r"|现在|現在は?|目前|已经|已|今は|もう"
)
_EMPTY_WORDS = (
    "am el la los las de del le les des du der die das den ein eine einen um uma un una une 的 了 很"
)
_SAME = {
    "love": "like",
    "enjoy": "like",
    "fond": "like",
    "resid": "live",
    "own": "",
    "call": "name",
    "allergi": "allerg",
}
_TOKEN = (
    rf"\p{{Katakana}}[\p{{Katakana}}ー]*|[{UNSPACED_SCRIPTS}]|"
    rf"-?\d+(?:[.,:/]\d+)*|[\w--[{UNSPACED_SCRIPTS}]]+[+#]*"
)


def place() -> pl.Expr:
    """What a note is about, by its file and headings, or "". Days of one diary are one place."""
    file = in_file("file").str.replace(INDEX_NAME, "", literal=True).str.replace(r"\.\w+$", "")
    dated = r"[^>]*\d{4}-\d\d-\d\d[^>]*"
    parts = [part.fill_null("").str.replace_all(dated, "") for part in (file, in_file("heading"))]
    where = fold(pl.concat_str(parts, separator=" ")).str.replace_all(r"[\s>]+", " ").str.strip_chars()
    # A file that is one memory is named after what it says.
    return pl.when(in_file("block") == "file").then(pl.lit("")).otherwise(where)


def terms(texts: pl.Series) -> pl.Series:
    """The stems of each folded text, once each and in order, without negations or empty words."""
    tokens = texts.str.replace_all(NEGATION, " ").str.extract_all(_TOKEN)
    words = tokens.explode().drop_nulls().unique()
    words = words.filter(
        ~words.is_in(STOP_WORDS + _EMPTY_WORDS.split()) & ~words.str.contains(r"^\p{Hiragana}")
    )
    stems = [_SAME.get(stem, stem) for stem in Stemmer.Stemmer("english").stemWords(words.to_list())]
    stem = pl.element().replace_strict(
        words, pl.Series(stems, dtype=pl.String), default="", return_dtype=pl.String
    )
    return tokens.list.eval(stem).list.filter(pl.element() != "").list.unique(maintain_order=True)


def with_terms(live: pl.DataFrame) -> pl.DataFrame:
    """The memories, oldest first and numbered by `n`, each with its plain `text` and that text's `terms`.

    Only those of one `group`, a user and a place, are compared. A memory may be `negative`, tell of an
    `event`, or speak of `others` than the user.
    """
    text = (
        fold(pl.col("content"))
        .str.replace(r"^\s*\[\w+\]|^(?:update|correction|note):", "")
        .str.strip_chars()
        .str.replace(r"^i'm\b|^i am\b", "is")
        .str.replace_all(r"\b(?:dislike|hate)s?\b", "not like")
        .str.replace_all(r"\b(?:disabled|turned off)$|\bdisabled\b\.", "not enabled")
        .str.replace_all(_USER, " ")
        .str.replace_all(_FILLER, "")
        .str.replace_all(r"[\s*`]+", " ")
        .str.strip_chars(" .!。,、")
    )
    said, at = pl.col("text"), pl.max_horizontal("created_at", "confirmed_at")
    memories = (
        live.filter(pl.col("content").str.len_chars() <= _LONGEST)
        .select(
            "row", "scope", "id", "content", "status", at=at, file=in_file("file"), place=place(), text=text
        )
        .sort("at", "row")
        .with_row_index("n")
        .with_columns(
            group=pl.col("n").first().over("scope", "place"),
            negative=said.str.contains(NEGATION),
            event=said.str.contains(_EVENT),
            others=said.str.replace(r" (?:with|is an?|title is) .*", "")
            .str.extract_all(_OTHERS)
            .list.join(" "),
        )
    )
    return memories.with_columns(terms=terms(memories["text"]))


def sharing(memories: pl.DataFrame, sought: pl.DataFrame, *, spare: float = 0) -> pl.DataFrame:
    """Pairs (`n`, `n_other`) where the other holds the `terms` sought for `n`, but for a `spare` share."""

    def keys(frame: pl.DataFrame) -> pl.DataFrame:
        # The opening terms together are rare even where each is common.
        opening = pl.col("terms").list.head(4).list.join(" ") + " "
        each = frame.select("n", "group", key=pl.concat_list("terms", opening))
        return each.explode("key").with_columns(pl.col("key").hash())

    held = keys(memories).with_columns(holders=pl.len().over("group", "key"))
    held = held.filter(pl.col("holders").is_between(2, MOST_SHARING))
    rarest = (
        keys(sought)
        .join(held.select("group", "key", "holders").unique(), on=["group", "key"])
        .sort("holders", "key")
        .filter(pl.int_range(pl.len()).over("n") < 2)
    )
    pairs = (
        rarest.select("n", "group", "key")
        .join(held.select("group", "key", n_other="n"), on=["group", "key"])
        .filter(pl.col("n") != pl.col("n_other"))
        .select("n", "n_other")
        .unique()
    )
    hashed, wanted = pl.col("terms").list.eval(pl.element().hash()), pl.col("wanted").list.len()
    return (
        pairs.join(sought.select("n", wanted=hashed), on="n")
        .join(memories.select(n_other="n", held=hashed), on="n_other")
        .filter(wanted > 0, lacks(pl.col("wanted"), pl.col("held")) <= spare * wanted)
        .select("n", "n_other")
    )


def lacks(terms: pl.Expr, other: pl.Expr) -> pl.Expr:
    """How many of the terms the other lacks."""
    return terms.list.set_difference(other).list.len()


def side_by_side(pairs: pl.DataFrame, memories: pl.DataFrame) -> pl.DataFrame:
    """Each pair with the columns of both memories, those of the second ending in `_other`."""
    return pairs.join(memories, on="n").join(memories.select(pl.all().name.suffix("_other")), on="n_other")


def same_subject() -> pl.Expr:
    """Of a pair side by side: neither speaks of a relative, or starts with a name, that the other lacks."""

    def stranger(one: str, other: str) -> pl.Expr:
        named = (
            r"^(\p{Lu}\p{Ll}+)(?:['’]s| (?:is|has|does\w*|no longer|\p{Ll}{3,}s|moved|switched|changed))\b"
        )
        name = pl.col(f"content{one}").str.extract(named).str.to_lowercase()
        # A word that ends in s is likelier the verb of "Likes cats" than a name.
        is_name = ~name.str.contains(r"s$|^(?:user|she|he|the|now|never|always|currently)$")
        return (is_name & ~fold(pl.col(f"content{other}")).str.contains(name, literal=True)).fill_null(False)

    return (pl.col("others") == pl.col("others_other")) & ~stranger("", "_other") & ~stranger("_other", "")
