"""Which languages a store is written in: an estimate, from scripts and the commonest words."""

import re
from collections import Counter
from functools import cache

import polars as pl

from whyforget.model.text import fold

UNKNOWN = "und"
_SAMPLE = 1000
_OPENING = 300

# A script stands for its most written language. Kana come before Han, as Japanese has both.
_SCRIPTS = {
    "ja": r"[\p{Hiragana}\p{Katakana}]",
    "ko": r"\p{Hangul}",
    "zh": r"\p{Han}",
    "uk": "[іїєґ]",
    "ru": r"\p{Cyrillic}",
    "fa": "[پچژگکی]",
    "ar": r"\p{Arabic}",
    "he": r"\p{Hebrew}",
    "el": r"\p{Greek}",
    "hi": r"\p{Devanagari}",
    "th": r"\p{Thai}",
    UNKNOWN: r"[\p{L}--[\p{Latin}\p{Common}]]",
}
# A tie goes to the earlier language.
_WORDS = {
    "en": "the a an and is are was has have had to of in on at for with from her his their she he they it i "
    "my not no that as by do does me so be will likes prefers lives works uses wants user never always",
    "es": "el la los las un una y es está son tiene de del en con para por que su sus se le no al a muy mi "
    "me gusta prefiere vive trabaja usuario soy tengo toma come",
    "de": "der die das den dem ein eine einen und ist sind hat mit für von zu im in am auf nicht kein keine "
    "ich er sie bei gegen mag wohnt arbeitet gern nutzer an um nimmt trinkt",
    "fr": "le la les un une et est sont a à au aux de des du en dans avec pour pas ne il elle je son sa ses "
    "sur que qui l d aime habite préfère travaille utilisateur prend",
    "pt": "o a os as um uma e é está são tem de do da dos das em no na com para por que não seu sua ao à se "
    "eu gosta mora prefere trabalha usuário toma come",
    "it": "il lo la gli le un una e è sono ha di del della in con per che non suo sua al alla alle ai a nel "
    "piace vive abita preferisce lavora utente prende ogni",
    "nl": "de het een en is zijn heeft van in op met voor niet geen ik hij zij haar naar bij houdt woont "
    "werkt graag gebruiker elke",
    "sv": "och är har att en ett på i med för inte av som till mot jag hon gillar bor varje",
    "da": "og er har at en et på i med for ikke af som til jeg hun kan lide bor hver",
    "pl": "i w z na do jest nie się że ma od dla jego jej lubi mieszka pracuje użytkownik codziennie",
    "cs": "je se na v s že má není pro jsem rád ráda bydlí pracuje uživatel",
    "ro": "și este în cu la pentru nu un o de pe îi place locuiește",
    "hu": "a az és egy van nem hogy szeret szereti lakik minden",
    "fi": "ja on ei hän että pitää asuu kanssa joka olen käyttäjä",
    "tr": "ve bir bu için ile var yok değil çok her seviyor sever yaşıyor kullanıcı",
    "id": "dan yang di ke dari dengan untuk tidak suka saya adalah tinggal pengguna setiap",
    "vi": "và là của có không với thích ở tôi bị người",
}
NAMES = {
    **{"en": "English", "es": "Spanish", "de": "German", "fr": "French", "pt": "Portuguese"},
    **{"zh": "Chinese", "ja": "Japanese", "ko": "Korean", "uk": "Ukrainian", "ru": "Russian"},
    **{"fa": "Persian", "ar": "Arabic", "he": "Hebrew", "el": "Greek", "hi": "Hindi", "th": "Thai"},
    **{"it": "Italian", "nl": "Dutch", "sv": "Swedish", "da": "Danish or Norwegian", "pl": "Polish"},
    **{"cs": "Czech", "ro": "Romanian", "hu": "Hungarian", "fi": "Finnish", "tr": "Turkish"},
    **{"id": "Indonesian", "vi": "Vietnamese", UNKNOWN: "a language that was not recognised"},
}


def languages_in(texts: pl.Series) -> dict[str, float]:
    """Shares by ISO 639 code, largest first, from an even sample. Texts that give no clue are left out."""
    sample = texts.drop_nulls().gather_every(len(texts) // _SAMPLE + 1).cast(pl.String).to_frame("text")
    found = Counter(sample.select(language_of(pl.col("text"))).to_series().drop_nulls())
    return {code: number / found.total() for code, number in found.most_common()}


def language_of(text: pl.Expr) -> pl.Expr:
    """Null where it gives no clue. It reads one text at a time, so give it few."""
    opening = fold(text.str.slice(0, _OPENING))
    # A quoted name or a unit such as μg does not change the language.
    other_script = opening.str.count_matches(_SCRIPTS[UNKNOWN]) * 4 > opening.str.count_matches("[a-z]")
    by_script = pl.coalesce(
        pl.when(opening.str.contains(script)).then(pl.lit(code)) for code, script in _SCRIPTS.items()
    )
    return pl.when(other_script).then(by_script).otherwise(opening.map_elements(_by_words, pl.String))


def _by_words(text: str) -> str | None:
    words = set(re.findall(r"[^\W\d_]+", text))
    code, shared = max(((code, len(words & own)) for code, own in _word_sets()), key=lambda pair: pair[1])
    if shared:
        return code
    return UNKNOWN if re.search(r"[āăąćčďēėęěğīįıķļľłńņňőřśşšťūůűųźżžðþ]", text) else None


@cache
def _word_sets() -> list[tuple[str, set[str]]]:
    return [(code, set(words.split())) for code, words in _WORDS.items()]
