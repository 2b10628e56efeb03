"""What is cut short says so, and can be read."""

from builders import jsonl


def test_a_table_says_how_many_rows_it_leaves_out(serve, visit, tmp_path):
    notes = [{"content": f"Fact number {n}.", "created_at": "2026-01-01"} for n in range(1203)]
    (store := tmp_path / "many.jsonl").write_text(jsonl(notes))
    serve(store)
    page = visit("/choose?cap=3")
    assert len(page.app.dataframe[0].value) == 1000
    assert "The first 1,000 of 1,200 rows." in page.text


def test_a_long_memory_can_be_read_to_its_end_unless_masked(serve, visit, tmp_path):
    notes = [{"content": f"{'Word ' * 30}<b>ending {n}</b>", "created_at": "2026-01-01"} for n in range(4)]
    (store := tmp_path / "long.jsonl").write_text(jsonl(notes))
    serve(store)
    page = visit("/compaction?section=Which+facts&part=ends")
    cards = [node.proto.body for node in page.app.get("html") if "Lost, strongest" in node.proto.body]
    assert cards
    assert all("<details" in card and "&lt;b&gt;ending" in card for card in cards)
    assert b"ending" not in page.set("Mask", True).sent
