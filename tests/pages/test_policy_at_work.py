"""What the first page shows of a policy: its steps for one memory, a better one, and a wrong setting."""

import re

import pytest

from builders import jsonl, memory


@pytest.fixture
def opened(serve, visit, tmp_path):
    def opened(address, *records):
        (path := tmp_path / "store.jsonl").write_text(jsonl(records))
        serve(path)
        return visit(address)

    return opened


def bars(page):
    """The left edge and the width of each bar of the waterfall, as percentages, and its figure."""
    (table,) = (node.proto.body for node in page.app.get("html") if 'class="wf-waterfall"' in node.proto.body)
    return re.findall(r'<i style="left: ([\d.]+)%; width: ([\d.]+)%.*?<td>([^<]*)</td>', table)


def test_the_waterfall_steps_from_base_to_strength(opened):
    page = opened("/?cap=1&memory=a", memory("a", 720, explicit=True), memory("b"))
    assert bars(page) == [
        ("0.0", "62.5", "+0.500"),
        ("62.5", "37.5", "+0.300"),
        ("50.0", "50.0", "−0.400"),
        ("0.0", "50.0", "0.400"),
    ]


def test_the_waterfall_never_shows_a_tiny_strength_as_zero(opened):
    assert bars(opened("/?memory=a", memory("a", 140, type="status"), memory("b")))[-1][2] == "4.8e-07"


def test_informative_is_offered_only_when_the_default_has_just_age(opened, visit):
    assert not visit("/?store=priya").part("suggestion")
    page = opened("/", *(memory(f"m{age}", age) for age in range(5)))
    assert "policy=informative" in page.press("Use informative").address
    assert not visit("/?policy=recency").part("suggestion")


def test_a_wrong_setting_is_named_in_words(visit):
    page = visit("/policies").section("Lifespans").unfold("Add a type")
    (error,) = page.submit("Add", **{"new type": "outage", "new half-life": -3.0}).errors
    assert error.startswith("The policy's settings: the half-life of outage memories should be")
