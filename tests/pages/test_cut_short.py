"""What is cut short says so, and can be read."""

from builders import jsonl


def test_a_long_memory_can_be_read_to_its_end_unless_masked(serve, visit, tmp_path):
    notes = [{"content": f"{'Word ' * 30}<b>ending {n}</b>", "created_at": "2026-01-01"} for n in range(4)]
    (store := tmp_path / "long.jsonl").write_text(jsonl(notes))
    serve(store)
    page = visit("/compaction?section=Which+facts&part=ends")
    cards = [node.proto.body for node in page.app.get("html") if "Lost, strongest" in node.proto.body]
    assert cards
    assert all("<details" in card and "&lt;b&gt;ending" in card for card in cards)
    assert b"ending" not in page.set("Mask", True).sent
