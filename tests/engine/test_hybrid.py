import json
import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from shutil import copytree

import pytest

from benchmarks.recall import recall_curve
from builders import jsonl, memory, store_of
from embedding import MODEL, model_or_skip, vector_cache
from whyforget import InputError, Searcher, Workspace, cut, rank

TEXTS = ["Her dog is poorly and saw the vet", "Invoices are paid quarterly", "Deploys use Docker"]


@pytest.fixture(scope="module")
def model():
    return model_or_skip()


@pytest.fixture
def folder(model):
    from huggingface_hub import try_to_load_from_cache

    return Path(try_to_load_from_cache(model, "tokenizer.json")).parent


def plan_of(texts):
    return cut(rank(store_of(*(memory(str(n), content=text) for n, text in enumerate(texts)))))


def search(question="sick pet", texts=TEXTS, model=MODEL, progress=None):
    """The relevance of each hit, by the number of its text."""
    plan = plan_of(texts)
    hits = Searcher(plan.ranking, model=model, progress=progress).recall(plan, question)
    return {int(id): pytest.approx(relevance) for id, relevance in hits["id", "relevance"].rows()}


def embedded(texts, model=MODEL):
    """What the progress bar last said, if anything had to be embedded."""
    told = []
    search(texts=texts, model=model, progress=lambda done, doing: told.append(doing))
    return told[-1:]


def test_a_paraphrase_is_found_and_unrelated_memories_are_not(model):
    assert not search("Which pet was sick?", model=None)
    assert list(search("Which pet was sick?")) == [0]
    cached = vector_cache().read_bytes()
    assert not search(" ? ")
    assert search("An ill puppy")
    assert vector_cache().read_bytes() == cached


def test_no_texts_and_very_long_ones(model):
    nothing_yet = cut(rank(store_of(memory("a")), as_of="2020-01-01"))
    assert Searcher(nothing_yet.ranking, model=model).recall(nothing_yet, "dog").is_empty()
    assert search("puppy " * 3000, ["dog " * 3000])


def test_a_downloaded_model_and_its_folder_need_no_request(folder, monkeypatch):
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *_: pytest.fail("the hub was asked"))
    assert search() == search(model=str(folder)) != {}


@pytest.mark.parametrize("files", [(), ("model.onnx", "tokenizer.json")])
def test_a_folder_without_a_sound_model_is_refused(tmp_path, files):
    for name in files:
        (tmp_path / name).write_text("rubbish")
    with pytest.raises(InputError, match=r"tokenizer\.json"):
        search(model=str(tmp_path))


def test_a_mistyped_folder_is_not_taken_for_a_name(tmp_path):
    with pytest.raises(InputError, match="is not a folder"):
        search(model=str(tmp_path / "absent"))


def test_a_missing_extra_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(InputError, match=r"whyforget\[hybrid\]"):
        search()


def test_vectors_are_cached_by_model_and_text(folder, tmp_path):
    assert embedded(["peanuts", "tea"]) == ["Embedding memories: 2 of 2"]
    assert embedded(["tea", "milk"]) == ["Embedding memories: 1 of 1"]
    assert not embedded(["milk"])
    other = copytree(folder, tmp_path / "other")
    (other / "tokenizer.json").write_bytes((folder / "tokenizer.json").read_bytes() + b"\n")
    assert embedded(["milk"], str(other))
    assert b"peanuts" not in vector_cache().read_bytes()


def test_a_damaged_cache_is_rebuilt(model):
    sound = search()
    vector_cache().write_bytes(b"rubbish" * 999)
    assert search() == search() == sound
    with closing(sqlite3.connect(vector_cache())) as connection, connection:
        assert connection.execute("UPDATE vectors SET vector = zeroblob(length(vector))").rowcount == 3
    assert search() == sound


@pytest.fixture
def workspace():
    workspace = Workspace()
    workspace.import_store(store_of(memory("a"), memory("b")), "notes", actor="ana")
    return workspace


def test_an_unwritable_cache_is_done_without(model, workspace, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("WHYFORGET_CACHE", str(tmp_path / "file" / "cache"))
    assert list(search()) == [0]
    workspace.erase("notes", "a", actor="ana", reason="asked")


def test_searches_share_the_cache(model):
    texts = [*TEXTS, *(f"Invoice {n}" for n in range(70))]
    with ThreadPoolExecutor(4) as pool:
        assert [list(hits) for hits in pool.map(search, ["sick pet"] * 4, [texts] * 4)] == [[0]] * 4
    assert not embedded(texts)


def test_erasure_removes_vectors_even_from_a_search_under_way(model, workspace):
    def erase_midway(done, doing):
        if done < 1:
            assert vector_cache().stat().st_size
            workspace.erase("notes", "a", actor="ana", reason="asked")

    search(texts=[f"Fact {n}" for n in range(40)], progress=erase_midway)
    assert not list(vector_cache().parent.glob("vectors*"))


def test_the_curve_counts_questions_with_all_their_evidence(tmp_path):
    conversation = {
        "conversation": {"session_1_date_time": "1:00 pm on 8 May, 2023", "session_1": []},
        "observation": {"session_1_observation": {"Ana": [["Likes tea", "D1:1"], ["Owns a cat", "D1:2"]]}},
        "qa": [
            {"question": "Tea?", "evidence": ["D1:1"]},
            {"question": "Tea and pets?", "evidence": ["D1:1", "D1:2"]},
        ],
    }
    (tmp_path / "talk.json").write_text(json.dumps([conversation]))
    assert recall_curve(tmp_path / "talk.json", None)["bm25"].to_list() == [0.5, 1, 1, 1, 1]


@pytest.mark.slow
def test_recall_on_locomo(locomo, model):
    at_zero = recall_curve(locomo, model).row(0, named=True)
    assert at_zero["bm25"] >= 0.72
    assert at_zero["hybrid"] >= 0.81


def test_the_model_suggests_a_safety_fact_that_has_no_safety_word(model, cli, tmp_path):
    texts = ["Likes jazz", "Her throat swells up when she eats shrimp", "Owns a red canoe"]
    (path := tmp_path / "s.jsonl").write_text(
        jsonl(memory(f"m{n}", n, content=text) for n, text in enumerate(texts))
    )
    for cap, suggested in ((1, [(["m1"], False)]), (3, [])):
        findings = cli("health", path, "--cap", cap, "--hybrid", "--json").json["findings"]
        assert [
            (each["ids"], each["sure"]) for each in findings if each["kind"] == "safety-suggestion"
        ] == suggested
