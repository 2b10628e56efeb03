import json


def test_a_saved_result_opens(visit, cli, tmp_path):
    result = tmp_path / "result.json"
    assert cli("drift", "priya", "--summariser", "sed $d", "-o", result).code == 0
    page = visit("/compaction?store=priya&section=Summariser")
    assert "your own summariser" in page.headline
    page.upload("Open a saved result", result)
    assert "After 4 rounds, naive summarising has kept" in page.headline
    assert "Naive is not idempotent" in page.text


def test_a_result_without_verdicts_opens_and_a_faulty_one_is_refused(visit, tmp_path):
    matches = [[{"id": "a", "survived": held, "sentence": None, "score": 0}] for held in (True, False)]
    loop = {
        "idempotent": True,
        "rounds": [{"text": "t", "failing": None, "matches": each} for each in matches],
    }
    saved = {"kind": "summariser-run", "store": "s", "command": "c", "naive": loop, "rederived": loop}
    page = visit("/compaction?store=priya&section=Summariser")

    def opened(document):
        (path := tmp_path / "result.json").write_text(json.dumps(document))
        return page.upload("Open a saved result", path)

    assert "not a saved" in " ".join(opened([]).errors)
    assert "original claims" in " ".join(opened(saved | {"originals": [{"id": "b", "content": "Bo"}]}).errors)
    assert "kept 0 of 1 claim" in opened(saved | {"originals": [{"id": "a", "content": "Ana skis"}]}).headline
    assert "without a judge" in page.text
