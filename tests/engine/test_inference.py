import pytest

from builders import memory, store_of
from whyforget import cut, explain, rank, store_from_records
from whyforget.read.inference import RULES, SIGNALS, infer_signals

EXAMPLES = [
    ("Remember that Ana is left-handed", "told-to-remember", "Remember that"),
    ("Don’t forget the VPN", "told-to-remember", "Don’t forget"),
    ("Ana asked me to remember her seat", "asked-to-remember", "asked me to remember"),
    ("- [x] rotate the keys", "marked-done", "[x]"),
    ("Fixed the flaky login test", "task-report", "Fixed the"),
    ("Sam is reportedly leaving", "second-hand", "reportedly"),
    ("I heard that the office is moving", "unconfirmed", "I heard that"),
    ("Never deploy on Fridays", "standing-order", "Never deploy"),
    ("**IMPORTANT:** always use pnpm", "standing-order", "always use"),
    ("Do not bypass review", "standing-order", "Do not bypass"),
    ("Rule: two approvals", "rule-label", "Rule:"),
    ("Tokens must never be logged", "obligation", "must never"),
    ("We decided to keep Postgres", "decided", "We decided"),
    ("To release, run make ship", "how-to", "To release, run"),
    ("Status: waiting for legal", "status-label", "Status:"),
    ("The build is currently failing", "passing-state", "build is currently failing"),
    ("Ana prefers tea", "prefers", "prefers"),
    ("Loves hiking", "likes", "Loves"),
]


def inferred(text, **fields):
    return store_from_records([memory("a", content=text, **fields)]).at().row(0, named=True)


@pytest.mark.parametrize(("text", "name", "words"), EXAMPLES)
def test_a_rule_sets_its_signal_alone_and_records_its_words(text, name, words):
    rule, row = next(rule for rule in RULES if rule.name == name), inferred(text)
    assert [row[rule.signal + part] for part in ("", "_rule", "_words")] == [rule.value, name, words]
    assert [signal for signal in SIGNALS if row[f"{signal}_origin"] != "absent"] == [rule.signal]


def test_every_rule_has_an_example():
    assert {name for _, name, _ in EXAMPLES} == {rule.name for rule in RULES}


@pytest.mark.parametrize(
    "text",
    [
        "Ana attended a pottery class",
        "The user mentioned thing 5",
        "Fact a",
        "Ana finished her degree",
        "Never eats breakfast",
        "Always wanted a dog",
        "Never been to Oslo",
        "We never met",
        "Fixed income is her field",
        "Marital status: single",
        "Ana wants to remember her grandmother",
        "Ana decided to take up running",
        "アナは東京に住んでいる",
    ],
)
def test_ordinary_facts_infer_nothing(text):
    row = inferred(text)
    assert {row[f"{signal}_origin"] for signal in SIGNALS} == {"absent"}


def test_a_given_value_wins_even_when_false():
    row = inferred("Remember: never deploy on Fridays", explicit=False, type="preference")
    assert (row["explicit"], row["explicit_rule"], row["type"], row["type_rule"]) == (
        False,
        None,
        "preference",
        None,
    )


def test_inference_stays_on_its_row_and_is_explained():
    store = store_of(memory("a", explicit=True), memory("b"), memory("c", content="Keep in mind the VPN"))
    after = infer_signals(store)
    assert after.at()["explicit_origin"].to_list() == ["given", "absent", "inferred"]
    assert after.fingerprint != store.fingerprint
    assert after.records.equals(store.records)
    term = next(term for term in explain(cut(rank(after)), "c").terms if term.signal == "explicit")
    assert (term.value, term.evidence) == (0.3, "rule told-to-remember matched “Keep in mind”")
