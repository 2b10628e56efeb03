import json
from dataclasses import replace
from importlib.resources import files

import pytest

from benchmarks import fitting
from builders import TODAY, exam_of, memory, store_in, store_of
from whyforget import Workspace, cut, explain, load_policy, rank

CHAT = [
    "Ana: Hi Bo! How are you?",
    "Bo: Good, thanks! And you?",
    "Ana: Fine. What did you do at the weekend?",
    "Bo: I adopted a greyhound called Pixel last Saturday.",
    "Ana: Wow, congratulations!",
    "Bo: Thanks, it means a lot.",
    "Ana: See you soon!",
]


def chat(**fields_by_id):
    return store_of(
        *(memory(f"t{n}", 1, content=text, **fields_by_id.get(f"t{n}", {})) for n, text in enumerate(CHAT))
    )


def order(store, **changes):
    return rank(store, load_policy("informative", changes), as_of=TODAY).live()["id"].to_list()


def test_the_fact_outranks_the_small_talk_and_shows_its_words():
    why = explain(cut(rank(chat(), load_policy("informative")), 1), "t3")
    evidence = {term.signal: term.evidence for term in why.terms}
    assert why.status == "kept"
    assert "saturday" in evidence["when"]
    assert "Pixel" in evidence["names"]
    assert sum(term.value for term in why.terms) == pytest.approx(why.salience)


@pytest.mark.parametrize("respected", [{"pinned": True}, {"explicit": True}])
def test_pins_and_requests_outweigh_wording(respected):
    assert order(chat()).index("t5") > 2
    assert order(chat(t5=respected)).index("t5") <= 1


@pytest.mark.parametrize(("uses", "log_odds"), [(0, 0), (1, 0.1386), (99, 0.9210)])
def test_use_is_damped(uses, log_odds):
    ranked = rank(chat(t5={"access_count": uses}), "informative").memories
    assert 16 * ranked["term.use"][5] == pytest.approx(log_odds, abs=1e-4)


def test_a_chat_without_speakers_is_ranked_as_one():
    bare = store_of(*(memory(f"t{n}", 1, content=text.split(": ")[1]) for n, text in enumerate(CHAT)))
    assert order(bare)[:3] == order(chat())[:3]


@pytest.mark.slow
@pytest.mark.parametrize("held", ["rows", "metadata"])
@pytest.mark.parametrize(("turns", "best"), [((3, 5), "n0"), ((5, 3), "n1")])
def test_of_two_like_notes_the_one_with_the_richer_source_stays(held, turns, best, tmp_path):
    said = [memory(f"t{n}", 1, content=text) for n, text in enumerate(CHAT)] if held == "rows" else []
    notes = [
        memory(f"n{n}", 1, content=f"{name} got a {pet}", derived_from=[f"t{turn}"])
        | ({} if said else {"metadata": {"source_text": CHAT[turn]}})
        for n, (turn, name, pet) in enumerate(zip(turns, ("Bo", "Cy"), ("dog", "cat"), strict=True))
    ]
    store, workspace = store_of(*said, *notes), Workspace(tmp_path / "w.db")
    workspace.import_store(store, "pets", actor="ana")
    for each in (store, workspace.load("pets")):
        assert next(id for id in order(each) if id.startswith("n")) == best
    assert [id for id in order(store) if id.startswith("t")] == (order(chat()) if said else [])


def test_a_locomo_observation_carries_its_turn():
    talk = {
        "session_1_date_time": "1:00 pm on 1 May, 2024",
        "session_1": [{"speaker": "Ana", "dia_id": "D1:1", "text": "I planted a plum tree."}],
    }
    noted = {"session_1_observation": {"Ana": [["Ana has a tree.", "D1:1"], ["Ana digs.", "D9:9"]]}}
    store = store_in(json.dumps([{"conversation": talk, "observation": noted}]), "talk.json")
    sources = [json.loads(each).get("source_text") for each in store.records["metadata"]]
    assert sources == ["I planted a plum tree.", None]


def test_a_size_budget_prefers_the_shorter_of_two_like_memories():
    store = store_of(
        memory("a", content="Ana visited Oslo" + " and on" * 40), memory("b", content="Ana visited Rome")
    )
    sizes = rank(store, load_policy("informative", {"unit": "tokens"})).memories["term.size"]
    assert sizes[0] < sizes[1]
    assert order(store, unit="tokens") == ["b", "a"]


def test_the_exam_later_memories_and_other_scopes_change_nothing():
    records = [memory(f"t{n}", 1, content=text) for n, text in enumerate(CHAT)]
    noise = [memory("later", -5, content=CHAT[3]), memory("other", 1, scope="z", content=CHAT[3])]
    assert order(store_of(*records, *noise))[:-1] == order(chat())
    assert order(replace(chat(), exam=exam_of({"id": "q", "needs": ["t0"]}))) == order(chat())


@pytest.mark.parametrize("content", ["!", "返信は日本語で", "the", "Ana: ", "Ana: [photo]"])
def test_a_memory_with_no_english_word_is_still_ranked(content):
    ranking = rank(store_of({"id": "a", "content": content}), load_policy("informative"))
    assert 0 <= explain(cut(ranking), "a").strength <= 1


def test_a_date_before_every_memory_ranks_nothing():
    assert rank(chat(), load_policy("informative"), as_of="2000-01-01").live().is_empty()


@pytest.mark.slow
def test_the_shipped_weights_are_what_fitting_gives(locomo):
    (file,) = files("whyforget").rglob("weights.json")
    shipped, fitted = json.loads(file.read_text()), fitting.fit(locomo)
    for kind, weights in fitted.items():
        for name, value in weights.items():
            assert shipped[kind][name] == pytest.approx(value, abs=1e-3)


@pytest.mark.slow
def test_it_holds_on_conversations_left_out_of_the_fit(locomo):
    shares = fitting.cross_validate(locomo)["share"]
    assert all(
        share >= least
        for share, least in zip(shares, [0.48, 0.76, 0.64, 0.90, 0.25, 0.65, 0.90], strict=True)
    )
