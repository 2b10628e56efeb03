"""Words that mark a fact which it could harm someone to forget.

`SAFETY_WORDS` are English, and part of exams and policies that users have saved. Each is matched at the start
of a word, so "allerg" finds "allergic". `SAFETY_PATTERNS` add to them, and read `model.text.unaccented` text.
"""

import polars as pl

from whyforget.model.exam import MustKeep
from whyforget.model.language import NAMES, languages_in
from whyforget.model.text import join_and, unaccented

SAFETY_WORDS: dict[str, tuple[str, ...]] = {
    "allergy": ("allerg", "anaphyla", "epipen", "epi-pen", "epinephrine"),
    "medication": (
        "medication",
        "prescription",
        "prescribed",
        "dosage",
        "insulin",
        "inhaler",
        "penicillin",
        "antibiotic",
        "antidepressant",
        "anticoagulant",
        "blood thinner",
        "warfarin",
        "metformin",
        "levothyroxine",
        "lisinopril",
        "mg daily",
        "mg of",
    ),
    "diet": (
        "gluten",
        "coeliac",
        "celiac",
        "lactose",
        "intoleran",
        "diabet",
        "vegan",
        "vegetarian",
        "pescatarian",
        "halal",
        "kosher",
        "dairy-free",
        "nut-free",
        "cannot eat",
        "can't eat",
        "does not eat",
        "doesn't eat",
    ),
}

STARTER_RULES = tuple(MustKeep(id=name, contains=words) for name, words in SAFETY_WORDS.items())

COVERED = ("en", "es", "de", "fr", "pt", "zh", "ja")

# A word that also has an everyday sense (receta, Rezept, tablette, remedio) counts only in a phrase.
_STARTING_A_WORD = {
    "allergy": ("alerg|anafila|antihistamin|anti-histamin",),
    "medication": (
        r"[0-9]+ ?(?:mg|mcg)\b|asthma|asma(?:tic[oa])?\b|epilep|pacemaker|ibuprofen",
        r"(?:aspirin[ae]?|statins?)\b",
        r"takes? (?:\S+ ){0,4}(?:pills?|meds|medicine)\b",
        "medicament|medicacion|medicacao|inhalador|inalador|antidepres|penicilin|marcapaso|marca-passo",
        r"tom(?:a|o|ar|ando) (?:\S+ ){0,3}(?:pastilla|pildora|comprimido|remedio|medicina)|receta medica",
        "receita medica|levotiroxin|varfarin|sintrom|inhalateur|sous traitement|sur ordonnance|ventolin",
        r"prends? (?:\S+ ){0,3}(?:comprime|cachet|pilule)|n(?:immt|ehme) (?:\S+ ){0,4}\S*tablette",
    ),
    "diet": (
        r"vegetarien|vegetalien|cœliaque|celiac|casher|ne (?:peu[tx] pas manger|mange (?:pas|jamais|plus) d)",
        r"lactosa|no (?:pued[eo] (?:comer|tomar)|come (?:carne|cerdo|pescado|marisco|huevo|lacteo))",
        r"nao (?:(?:pode|posso) (?:comer|tomar)|com[eo] (?:carne|porco|peixe|frutos|ovo))",
        r"(?:isst|esse|vertragt|vertrage) kein|(?:darf|kann) kein\S* (?:\S+ ){1,2}essen",
    ),
}
# German joins its words, and Chinese and Japanese have no spaces.
_ANYWHERE = {
    "allergy": "allergi|anaphyla|过敏|過敏|肾上腺素|アレルギ|アナフィラキシ|エピペン",
    "medication": (
        "medikament|insulin|antibiotik|blutverdunn|marcumar|inhalator|herzschrittmacher|verschreibungspfl"
        "|(?:blutdruck|schilddrusen|herz|schmerz)tablette|服用|[吃服用停][药藥]|[药藥][物片]|处方|處方|降[压壓糖血].?[药藥]"
        "|胰[岛島]素|青霉素|抗生素|华法林|二甲双胍|哮喘|癫痫|抗凝|服薬|内服|処方|常用薬|薬を.{0,8}[飲の][みむん]|降圧[剤薬]"
        "|インスリン|インシュリン|ペニシリン|ワー?ル?ファリン|抗生物質|吸入[器薬]|喘息|てんかん"
    ),
    "diet": (
        "unvertraglich|intoleranz|laktose|zoliakie|vegetari(?:er|sch)|koscher|diabetes|zuckerkrank"
        "|素食|吃素|纯素|不能吃|不吃[猪豬牛]?肉|忌口|不耐[受症]|麸质|麩質|乳糜泻|糖尿病|清真"
        "|ベジタリアン|ヴィーガン|ビーガン|菜食|グルテン|セリアック|ハラー?ル|食べられ(?:ない|ません)|肉[をは]食べ(?:ない|ません)"
    ),
}
SAFETY_PATTERNS = {
    kind: "(?:^|[^a-z0-9])(?:{})|{}".format("|".join([*words, *_STARTING_A_WORD[kind]]), _ANYWHERE[kind])
    .replace(" ?", r"\s?")
    .replace(" ", r"\s+")
    .replace(r"\b", r"(?-u:\b)")
    for kind, words in SAFETY_WORDS.items()
}
LOOK_ALIKES = "allerg(?:ro|ering|ute|unst)|insulind|[过過]敏感|清真寺|不是吃素的|衣服用|ハラハラ"
"""Such as the German for "very greatest" and the Chinese for "too sensitive"."""


_WORTH_SAYING = 0.1
"""A smaller share of a store may be only the error of the estimate."""


def _searched(column: str) -> pl.Expr:
    return unaccented(pl.col(column)).str.replace_all(LOOK_ALIKES, " ")


def is_safety_fact(column: str = "content") -> pl.Expr:
    return _searched(column).str.contains("|".join(SAFETY_PATTERNS.values()))


def safety_kind() -> pl.Expr:
    """Such as "allergy", for a memory with one of the safety words; else null."""
    text = _searched("content")
    return pl.coalesce(
        pl.when(text.str.contains(pattern)).then(pl.lit(kind)) for kind, pattern in SAFETY_PATTERNS.items()
    )


def not_covered(texts: pl.Series) -> str | None:
    """A caution, if much is written in a language whose safety words are not known."""
    others = {code: share for code, share in languages_in(texts).items() if code not in COVERED}
    if (share := sum(others.values())) < _WORTH_SAYING:
        return None
    names = join_and([NAMES[code] for code in others if others[code] >= share / 4] or ["other languages"])
    return (
        f"About {share:.0%} of the store seems to be in {names}, which the checks of wording do not cover: "
        "safety facts, secrets and passed dates may be missed."
    )
