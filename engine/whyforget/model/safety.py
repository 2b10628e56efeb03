"""English words that mark a fact which it could harm someone to forget.

Each is matched at the start of a word (see `model.text.mentions`), so "allerg" finds "allergic".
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
