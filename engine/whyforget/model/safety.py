"""Words that mark a fact which it could harm someone to forget.

`SAFETY_WORDS` are English, and part of exams and policies that users have saved, so a change to them changes
stored rankings. Each is matched at the start of a word, so "allerg" finds "allergic". The patterns after them
serve no ranking, and read `model.text.unaccented` text.
"""

import polars as pl

from whyforget.model.text import unaccented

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

_CONDITIONS = (
    r"(?:deaf(?:ness|blind)?|(?:colou?r-?)?blind(?:ness)?|adhd|ptsd|copd|hiv)\b|hard.of.hearing|low.vision"
    "|hearing (?:aid|loss)|(?:hearing|visual|vision|mobility)(?:ly)?.impair|cochlear|screen.?reader|braille"
    "|wheelchair|(?:guide|service) dog|dyslexi|autis|dementia|alzheimer|parkinson|multiple sclerosis|bipolar"
    "|cerebral palsy|(?:para|quadri)plegi|arthritis|crohn|ha?emophili|hypertensi"
    "|high blood pressure|migraines"
    "|seizures|(?:heart|kidney|liver|lung) (?:condition|disease|failure)|chronic (?:pain|fatigue|illness)"
    "|disabilit"
)
_HAS = (
    r"^[^a-z0-9]*|(?:is|am|are|i'm|s|they're|has|have|uses?|needs?|wears?|requires?|user|being|went"
    r"|(?:diagnosed|lives?|living) with|suffers? from|relies on|due to|because of|condition:) (?:\S+ ){0,2}"
)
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
        r"can(?:'t|not) (?:have|drink) (?:dairy|milk|nuts|peanuts|eggs|wheat|soy|shellfish|sugar|alcohol)",
    ),
    "condition": (
        f"(?:{_HAS})(?:{_CONDITIONS})",
        r"(?:needs?|requires?|relies on) (?:\S+ )?(?:captions|subtitles|large (?:print|text)"
        r"|step-free|sign lang)",
        r"(?:es|soy|e|sou|est|suis) (?:s[ou]rd[oa]|ci?eg[oa]|sourde?|aveugle|malvoyante?|malentendante?)\b",
        r"(?:ist|bin) (?:taub|blind)\b|silla de ruedas|cadeira de rodas|fauteuil roulant|dislexi",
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
    "condition": (
        "gehorlos|schwerhorig|sehbehindert|rollstuhl|horgerat|失聪|耳聋|失明|色盲|[轮輪]椅|助听器|心脏病|高血[压圧]"
        "|車椅子|車いす|補聴器|難聴|[聴視]覚障[害が]|心臓病"
    ),
}
_LOOK_ALIKES = (
    # Such as the German for "very greatest" and the Chinese for "too sensitive".
    "allerg(?:ro|ering|ute|unst)|insulind|[过過]敏感|清真寺|不是吃素的|衣服用|ハラハラ"
    r"|tone.deaf|deaf (?:ears?|to)\b|(?:double|love is).blind|blind (?:spot|date|to|test|review"
    r"|faith|luck)s?\b"
    "|kosher salt|parkinson's law"
    # A question, which states nothing.
    r"|\bare you (?:only |also )?(?:[a-z]+ing )?(?:allergic|vegan|vegetarian|[a-z]+-free)\b"
    # The name of a program or of its file.
    r"|[a-z]+[-_](?:scanner|tracker|parser|checker|finder|lookup|service|api|bot|tool|cli|skill|app|plugin)\b"
    r"|[a-z0-9_-]+\.(?:py|tsx?|jsx?|sh|sql)\b"
)
_LABEL = "(?:vegan|vegetarian|pescatarian|halal|kosher|(?:dairy|nut|gluten|lactose)[- ]free)"
_DISH = (
    "dessert|recipe|cookbook|baking|cake|cupcake|cookie|brownie|muffin|pancake|pastry|pastries"
    "|crust|ice cream|chocolate"
    "|vanilla|sweet|treat|flavou?r|margarine|cheese|burger|pizza|lasagn[ae]|curry|soup|salad|dish"
    "|restaurant|cafe"
    "|bakery|festival|leather"
)
# A diet's name that describes a dish says nothing of a person, unless someone keeps to it.
_OF_A_DISH = (
    rf"{_LABEL} (?:{_DISH})(?:e?s)?(?-u:\b)|(?-u:\b)(?:it's|it is|is it|its) (?:[a-z]+, )*(?:and )?{_LABEL}"
)
_KEPT_TO = (
    r"\b(?:(?:need|require|prefer|want|eat|order|buy|stick|keep|avoid|choose|ask|request|suggest|recommend"
    r"|switch|look|seek|serve|give)(?:s|e?d|ing)?|uses|offer|only|always|must|strictly|exclusively"
    r"|has to|have to"
    rf"|ensure|sure|unless|if|nur|isst|braucht)\b:? (?:[a-z,-]+ ){{0,3}}{_LABEL}"
    rf"|{_LABEL} (?:\S+ ){{0,3}}(?:only|because|due to|required|for (?:health|medical|religious|me"
    rf"|my|her|him|his))\b"
)


def _compiled(pattern: str) -> str:
    """Any white space serves as a space. ASCII word edges keep the regex engine on its fast path."""
    return (
        pattern.replace("[- ]", r"[-\s]")
        .replace(" ?", r"\s?")
        .replace(" ", r"\s+")
        .replace(r"\b", r"(?-u:\b)")
    )


_PATTERNS = {
    kind: _compiled(
        "(?:^|[^a-z0-9])(?:{})|{}".format("|".join([*SAFETY_WORDS.get(kind, ()), *starts]), _ANYWHERE[kind])
    )
    for kind, starts in _STARTING_A_WORD.items()
}


def _searched(column: str) -> pl.Expr:
    """The text without what only mentions a safety word."""
    text = unaccented(pl.col(column)).str.replace_all(_compiled(_LOOK_ALIKES), " ")
    # Where a diet is kept to, a diet's word is added that describes no dish, and so stays.
    return text.str.replace_all(_compiled(_KEPT_TO), "$0; vegan;").str.replace_all(_OF_A_DISH, " ")


def is_safety_fact(column: str = "content") -> pl.Expr:
    return _searched(column).str.contains("|".join(_PATTERNS.values()))


def safety_kind() -> pl.Expr:
    """Such as "allergy", for a safety fact; else null."""
    text = _searched("content")
    return pl.coalesce(
        pl.when(text.str.contains(pattern)).then(pl.lit(kind)) for kind, pattern in _PATTERNS.items()
    )
