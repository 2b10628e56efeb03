import pytest

from builders import jsonl, memory
from whyforget import Policy


@pytest.mark.parametrize(
    ("address", "kinds"),
    [
        ("cap=16", {"Set", "Use", "Confirm", "Pin"}),
        ("cap=3&memory=m03", {"Set", "Pin"}),
        ("cap=5&policy=lru", {"Set", "Use", "Pin"}),
        ("cap=5&policy=informative", {"Set", "Pin"}),
        ("store=support-fleet&scope=greta&cap=5", {"Set", "Pin"}),
    ],
)
def test_each_remedy_saves_the_memory_which_stays_in_view(visit, address, kinds):
    page = visit(f"/?{address}").unfold("Adjust")
    text, sentence = page.part("why").splitlines()[:2]
    assert sentence.startswith(("Evicted", "Faded"))
    offered = [button.label for button in page.app.button if "remedy" in (button.key or "")]
    assert kinds <= {label.split()[0] for label in offered}
    for label in offered:
        after = visit(f"/?{address}").unfold("Adjust").press(label)
        assert after.part("why").startswith(f"{text}\nKept"), label
        assert not after.part("remedies")


def test_a_mark_says_what_it_does_to_the_exam(visit):
    page = visit("/?cap=16").unfold("Adjust")
    assert "Must-keep" not in page.part("remedies")
    assert "A mark adds a critical question" in page.part("adjust")
    why = page.choose(page.offering("Must-keep"), "Must-keep").text
    assert "fails unless this memory is retrievable. It is not pinned" in why
    assert "Evicted" in why


def test_texts_that_are_cut_can_be_read_in_full_unless_masked(serve, visit, tmp_path):
    path = tmp_path / "long.jsonl"
    path.write_text(jsonl(memory(id, content=f"{id} {'word ' * 40}end of {id}") for id in "ab"))
    serve(path)
    page = visit("/?cap=1")
    assert all(f"end of {id}" in page.part("why") for id in "ab")
    assert "end of" not in page.set("Mask", True).part("why")


def test_every_signal_is_named_though_it_adds_nothing(visit):
    assert set(Policy().salience.model_dump()) <= set(visit("/?cap=16").part("why").splitlines())
