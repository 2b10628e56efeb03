import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import polars as pl
import pytest

from benchmarks.recall import recall_curve
from builders import jsonl, memory, store_of
from whyforget import InputError, Workspace
from whyforget.recall import embedding
from whyforget.recall.hybrid import DEFAULT_MODEL, HybridIndex
from whyforget.recall.lexical import LexicalIndex
from whyforget.recall.vectors import cache_path, drop_vectors, vectors_of

TEXTS = pl.Series(["Her dog is poorly and saw the vet", "Invoices are paid quarterly", "Deploys use Docker"])


class Lengths:
    """An embedder that can be checked by hand, and notes what it is asked."""

    width = 2

    def __init__(self, key="lengths"):
        self.key, self.asked = key, []

    def embed(self, texts):
        self.asked += texts
        return np.array([[len(text), 0.123] for text in texts], np.float32)


def lengths(texts, embedder=None, progress=None):
    return vectors_of(texts, embedder or Lengths(), progress)[:, 0].tolist()


@pytest.fixture(scope="module")
def model():
    hub = pytest.importorskip("huggingface_hub")
    try:
        embedding._downloaded(DEFAULT_MODEL, None)
    except (OSError, hub.errors.HfHubHTTPError) as error:
        pytest.skip(f"{DEFAULT_MODEL} cannot be downloaded: {error}")
    return DEFAULT_MODEL


def test_a_paraphrase_is_found_and_unrelated_memories_are_not(model):
    question = "Which pet was sick?"
    assert not LexicalIndex(TEXTS).relevance(question).any()
    index = HybridIndex(TEXTS, model)
    cached = cache_path().read_bytes()
    found, *unrelated = index.relevance(question)
    assert 0 < found <= 1
    assert unrelated == [0, 0]
    assert not index.relevance(" ? ").any()
    assert cache_path().read_bytes() == cached


def test_no_texts_and_very_long_ones(model):
    assert HybridIndex(TEXTS.clear(), model).relevance("dog").size == 0
    assert HybridIndex(pl.Series(["dog " * 3000]), model).relevance("puppy " * 3000)[0] > 0


def test_a_downloaded_model_and_its_folder_need_no_request(model, monkeypatch):
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *_: pytest.fail("the hub was asked"))
    folder = str(embedding._downloaded(model, None))
    by_name, by_folder = (HybridIndex(TEXTS, name).relevance("sick pet") for name in (model, folder))
    assert by_name[0] > 0
    assert by_name == pytest.approx(by_folder)


@pytest.mark.parametrize("files", [(), ("model.onnx", "tokenizer.json")])
def test_a_folder_without_a_sound_model_is_refused(tmp_path, files):
    for name in files:
        (tmp_path / name).write_text("rubbish")
    with pytest.raises(InputError, match=r"tokenizer\.json"):
        HybridIndex(TEXTS, str(tmp_path))


def test_a_mistyped_folder_is_not_taken_for_a_name(tmp_path):
    with pytest.raises(InputError, match="is not a folder"):
        HybridIndex(TEXTS, str(tmp_path / "absent"))


def test_a_missing_extra_says_what_to_install(monkeypatch):
    monkeypatch.setattr(embedding, "find_spec", lambda _: None)
    with pytest.raises(InputError, match=r"whyforget\[hybrid\]"):
        HybridIndex(TEXTS, DEFAULT_MODEL)


def test_vectors_are_cached_by_model_and_text():
    assert lengths(["peanuts", "tea"]) == [7, 3]
    same, other, reports = Lengths(), Lengths("other"), []
    assert lengths(["tea", "milk"], same, lambda share, _: reports.append(share)) == [3, 4]
    lengths(["tea"], other)
    assert (same.asked, other.asked, reports) == (["milk"], ["tea"], [1])
    assert b"peanuts" not in cache_path().read_bytes()


def test_a_damaged_cache_is_rebuilt():
    cache_path().write_bytes(b"rubbish" * 999)
    assert lengths(["tea"]) == lengths(["tea"]) == [3]
    with closing(sqlite3.connect(cache_path())) as connection, connection:
        assert connection.execute("UPDATE vectors SET vector = zeroblob(8)").rowcount == 1
    assert lengths(["tea"]) == [3]


def test_an_unwritable_cache_is_done_without(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("WHYFORGET_CACHE", str(tmp_path / "file" / "cache"))
    assert lengths(["tea"]) == [3]
    drop_vectors()


def test_searches_share_the_cache():
    texts = ["x" * size for size in range(200)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lengths, [texts] * 4)) == [list(range(200))] * 4


def test_erasure_removes_vectors_even_from_a_search_under_way():
    workspace = Workspace()
    workspace.import_store(store_of(memory("a"), memory("b")), "notes", actor="ana")
    vector = vectors_of(["Fact a"], Lengths()).tobytes()
    assert vector in cache_path().read_bytes()

    class Interrupted(Lengths):
        def embed(self, texts):
            workspace.erase("notes", "a", actor="ana", reason="asked")
            return super().embed(texts)

    assert lengths(["Fact a"], Interrupted("other")) == [6]
    assert not any(vector in file.read_bytes() for file in cache_path().parent.iterdir())


@pytest.mark.parametrize(
    ("question", "best"),
    [("花生", 0), ("猫", 1), ("コーヒー", 2), ("ｺｰﾋｰ", 2), ("東京", 3), ("กาแฟ", 4), ("ถั่ว", 5)],
)
def test_words_are_found_in_scripts_without_spaces(question, best):
    texts = [
        "她对花生过敏",
        "他养了一只猫",
        "毎朝コーヒーを飲む",
        "東京に住んでいます",
        "ฉันดื่มกาแฟทุกเช้า",
        "เขาแพ้ถั่วลิสง",
    ]
    relevance = LexicalIndex(pl.Series(texts)).relevance(question)
    assert relevance[best] > 2 * np.delete(relevance, best).max()


def test_a_shared_thai_letter_is_not_a_match():
    assert not LexicalIndex(pl.Series(["ฉันดื่มกาแฟทุกเช้า"])).relevance("ถั่ว").any()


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
