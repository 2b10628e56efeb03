"""Comparing a user who was read alone with the same user of the whole store."""

from seams.parts import never_whole
from whyforget import InputError, Study

LARGE_VARIABLE = "WHYFORGET_LARGE_STORE"
READING = ("records", "scopes", "dates", "plan", "notices")
"""The answers that show how rows were read. The others follow from them."""


def answers(study, only=None):
    asked = {
        "records": study.native_records,
        "scopes": lambda: list(study.store.scopes.items()),
        "dates": lambda: (study.store.latest, study.replace(as_of="latest-per-scope").ranking.as_of),
        "plan": lambda: study.plan().memories.drop("row").rows(),
        "notices": lambda: sorted(each.message for each in study.notices),
        "verdict": lambda: study.verdict().headline,
        "health": lambda: [each.message for each in study.health().findings],
        "cap": lambda: study.choose_cap().sentence,
        "check": lambda: study.check().sentence,
        "forecast": lambda: repr(study.forecast()),
        "backtest": lambda: study.backtest().misses.rows(),
        "ask": lambda: study.ask("it forgot my allergy to nuts").sentence,
        "drift": lambda: repr(study.drift()),
        "plan file": lambda: study.export("plan.csv"),
    }
    found = {}
    for name in only or asked:
        try:
            found[name] = asked[name]()
        except InputError as error:
            found[name] = str(error)
    return found


def assert_same_alone(store, scope, only=None, **how):
    with never_whole():
        alone = answers(Study.open(store, scope=scope, **how), only)
    whole = answers(Study.open(store, **how).replace(scope=scope), only)
    for name, answer in whole.items():
        assert alone[name] == answer, name
