import pytest

from builders import memory
from whyforget import Study, cut, explain, rank, store_from_records

EXAMPLES = {
    ("explicit", "true"): [
        ("Remember that Ana is left-handed", "told-to-remember", "Remember that"),
        ("Don’t forget the VPN", "told-to-remember", "Don’t forget"),
        ("Ana asked me to remember her seat", "asked-to-remember", "asked me to remember"),
    ],
    ("activity", "true"): [
        ("- [x] rotate the keys", "marked-done", "[x]"),
        ("Fixed the flaky login test", "task-report", "Fixed the"),
    ],
    ("authority", "0.3"): [
        ("Sam is reportedly leaving", "second-hand", "reportedly"),
        ("I heard that the office is moving", "unconfirmed", "I heard that"),
    ],
    ("type", "rule"): [
        ("Never deploy on Fridays", "standing-order", "Never deploy"),
        ("**IMPORTANT:** always use pnpm", "standing-order", "always use"),
        ("Do not bypass review", "standing-order", "Do not bypass"),
        ("Rule: two approvals", "rule-label", "Rule:"),
        ("Tokens must never be logged", "obligation", "must never"),
    ],
    ("type", "decision"): [("We decided to keep Postgres", "decided", "We decided")],
    ("type", "procedural"): [("To release, run make ship", "how-to", "To release, run")],
    ("type", "status"): [
        ("Status: waiting for legal", "status-label", "Status:"),
        ("The build is currently failing", "passing-state", "build is currently failing"),
    ],
    ("type", "preference"): [("Ana prefers tea", "prefers", "prefers"), ("Loves hiking", "likes", "Loves")],
}


def inferred(texts, **fields):
    store = store_from_records({"content": text, **fields} for text in texts)
    return Study.open(store).inferred().select("signal", "value", "memory", "rule", "words").rows()


@pytest.mark.parametrize("signal", EXAMPLES, ids="=".join)
def test_a_rule_sets_its_signal_alone_and_records_its_words(signal):
    found = inferred(text for text, _, _ in EXAMPLES[signal])
    assert sorted(found) == sorted((*signal, *example) for example in EXAMPLES[signal])


def test_ordinary_facts_infer_nothing():
    texts = [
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
    ]
    assert inferred(texts) == []


def test_a_given_value_wins_even_when_false():
    texts = ["Remember: never deploy on Fridays"]
    assert len(inferred(texts)) == 2
    assert inferred(texts, explicit=False, type="preference") == []


def test_inference_stays_on_its_row_and_is_explained():
    records = memory("a", explicit=True), memory("b"), memory("c", content="Keep in mind the VPN")
    before, after = (store_from_records(records, infer=infer) for infer in (False, True))
    assert after.at()["explicit_origin"].to_list() == ["given", "absent", "inferred"]
    assert after.fingerprint != before.fingerprint
    assert after.records.equals(before.records)
    term = next(term for term in explain(cut(rank(after)), "c").terms if term.signal == "explicit")
    assert (term.value, term.evidence) == (0.3, "rule told-to-remember matched “Keep in mind”")
