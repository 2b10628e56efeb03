import json

import pytest

from benchmarks.asking import ask_table
from embedding import model_or_skip, vector_cache
from whyforget import Study

VEGETARIAN = "it forgot I'm vegetarian"


@pytest.fixture(scope="module")
def model():
    return model_or_skip()


def export(path, *texts):
    rows = [{"id": f"n{at}", "content": text, "created_at": "2026-01-01"} for at, text in enumerate(texts)]
    path.write_text(json.dumps(rows))
    return path


@pytest.mark.slow
def test_meaning_finds_what_words_cannot(model, cli):
    assert cli("ask", "priya", VEGETARIAN, "--json").json["match"] == "none"
    said = cli("ask", "priya", VEGETARIAN, "--hybrid", "--json").json
    assert (said["candidates"][0]["id"], said["found_by"]) == ("m03", "meaning")
    study = Study.open("sample:priya", cap=16)
    chosen = study.ask(VEGETARIAN, hybrid=True, meant=(said["candidates"][0]["scope"], "m03"))
    assert chosen.status == "evicted"
    assert b"does not eat meat" in chosen.dossier()
    assert study.ask("it forgot I play piano", hybrid=True).match == "none"
    assert study.ask("I'm allergic to milk", hybrid=True).match == "weak"
    by_id = study.ask("m25", hybrid=True)
    assert (by_id.id, by_id.found_by) == ("m25", "words")


def test_an_earlier_wording_is_found_and_was_overwritten(model, tmp_path):
    before = export(tmp_path / "2026-02-01.json", "Ana has a fear of flying", "Ana likes jazz")
    after = export(tmp_path / "2026-03-01.json", "Ana bakes bread", "Ana likes jazz")
    study, complaint = Study.open(before, after), "it forgot I'm scared of planes"
    best = study.ask(complaint, hybrid=True).candidates[0]
    assert best["content"] == "Ana has a fear of flying"
    answer = study.ask(complaint, hybrid=True, meant=(best["scope"], best["id"]))
    assert (answer.id, answer.found_by, answer.status) == ("n0", "meaning", "overwritten")


def test_offline_only_words_are_searched(cli, monkeypatch, tmp_path):
    pytest.importorskip("huggingface_hub")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    run = cli("ask", "priya", "it forgot my cat", "--hybrid")
    assert (run.code, "cannot be downloaded" in run.out) == (0, True)
    assert cli("ask", "priya", "cat", "--model", tmp_path / "absent").code == 2


def test_a_memory_is_embedded_once_and_erasure_removes_its_vector(model, cli, tmp_path):
    cli("import", export(tmp_path / "a.json", "Ana has a fear of flying", "Ana likes jazz"), "--name", "s")
    told = []
    for words, id, embeds in (("scared of planes", "n0", True), ("music", "n1", False)):
        told.clear()
        answer = Study.open("s").ask(words, hybrid=True, progress=lambda done, doing: told.append(doing))
        assert (answer.candidates[0]["id"], bool(told), vector_cache().exists()) == (id, embeds, True)
    assert cli("erase", "s", "n0", "--reason", "asked", "--yes").code == 0
    assert not vector_cache().exists()
    assert "flying" not in str(Study.open("s").ask("scared of planes", hybrid=True).candidates)


def test_a_multilingual_model_is_suggested_for_other_languages(model, tmp_path):
    spanish = export(
        tmp_path / "a.json", "Ana no come carne y vive en la ciudad", "Ana tiene un perro que se llama Sol"
    )
    assert "multilingual" in Study.open(spanish).ask("soy vegetariana", hybrid=True).search_notes[0]
    assert not Study.open("sample:priya").ask(VEGETARIAN, hybrid=True).search_notes


@pytest.mark.slow
def test_held_out_complaints(model):
    words, hybrid = ask_table(model, ("held out",)).to_dicts()
    assert words["top_five"] <= 2
    assert hybrid["top_five"] >= 0.8 * hybrid["stored"]
    assert hybrid["sure_wrong"] + hybrid["sure_of_those"] <= 1
