"""Words that mark a fact which it could harm someone to forget.

`SAFETY_WORDS` are English, and part of exams and policies that users have saved. Each is matched at the start
of a word, so "allerg" finds "allergic". `SAFETY_PATTERNS` add to them, and read `model.text.unaccented` text.
"""

from whyforget.model.exam import MustKeep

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
