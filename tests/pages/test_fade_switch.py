import pytest

from builders import jsonl, memory


@pytest.fixture
def store(tmp_path):
    (path := tmp_path / "store.jsonl").write_text(jsonl([memory("old", 240), memory("new")]))
    return path


def fades(page):
    return page.control("Fade").value


def test_the_switch_is_in_the_address(serve, visit, store):
    serve(store)
    page = visit()
    assert not fades(page)
    assert "1 of 2 live" in page.set("Fade", True).text
    again = visit(page.address)
    assert fades(again)
    assert "2 of 2 live" in again.set("Fade", False).text
    assert "set=" not in again.address


@pytest.mark.parametrize("options", [[], ["--cap", 16], ["--set", "salience.use=0.1"]])
def test_priyas_fading_stays_with_priya(serve, visit, store, options):
    serve(*options)
    page = visit()
    assert fades(page)
    assert not fades(page.choose("store", "coding-agent"))
    assert not fades(page.press("Reset"))
    assert "set=" not in page.address
    assert fades(page.choose("store", "priya"))
    assert not fades(page.upload("Store files", store))


def test_priya_fades_when_opened_from_another_store_and_after_a_change(serve, visit, store):
    serve(store, "--cap", 16)
    page = visit().choose("store", "priya")
    assert "8 faded" in page.text
    assert "8 faded" in visit(f"{page.address}&set=salience.use=0.06").text


def test_fading_that_the_user_asked_for_goes_to_every_store(serve, visit, tmp_path):
    (policy := tmp_path / "policy.toml").write_text("[tiers]\nlong_term = 0.4")
    assert fades(visit().upload("Policy", policy).choose("store", "coding-agent"))
    serve("--fade")
    assert fades(visit().choose("store", "coding-agent"))
    serve("--no-fade")
    assert not fades(visit())


@pytest.mark.parametrize("sample", ["priya", "coding-agent"])
def test_ttl_fades_and_leaves_the_switch_as_it_found_it(visit, sample):
    page = visit(f"/?store={sample}").choose("name", "ttl")
    assert fades(page)
    assert fades(visit(page.address))
    assert not fades(visit(page.set("Fade", False).address))
    assert fades(page.choose("name", "default")) == (sample == "priya")


@pytest.mark.parametrize("on", [False, True])
def test_the_charts_draw_a_floor_only_where_memories_fade(serve, visit, store, on):
    serve(store, *["--fade"] * on)
    assert ("long-term" in visit("/policies?section=Lifespans").chart("lifespans")) == on
    assert ("scratch" in visit("/choose?section=Time").chart("tiers")) == on
