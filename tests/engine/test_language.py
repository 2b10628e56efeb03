import pytest

from builders import memory, store_of
from seams.policy import is_offered_a_multilingual_model
from whyforget import Study

ENGLISH = ["Takes 50 μg of it with Tomás", "Make a backup first", "The van is in the yard", "Visits Zoë"]
COVERED = ["Tiene una canoa", "Wohnt in Köln und mag Tee", "Não gosta de café", "喜欢爬山", "山登りが好き"]
OTHER_SCRIPTS = ["등산을 좋아한다", "Любит чай", "მიყვარს ჩაი"]


@pytest.mark.parametrize("texts", [ENGLISH + COVERED, *([text] for text in OTHER_SCRIPTS)])
def test_only_another_script_is_not_covered(texts):
    store = store_of(*(memory(f"m{number}", content=text) for number, text in enumerate(texts)))
    assert ("do not cover" in Study.open(store).health().sentence) == (texts[0] in OTHER_SCRIPTS)


def test_only_english_is_not_foreign():
    texts = [*ENGLISH, *COVERED, *OTHER_SCRIPTS]
    assert [text for text in texts if not is_offered_a_multilingual_model(text)] == ENGLISH


def test_a_text_that_gives_no_clue_does_not_count():
    assert is_offered_a_multilingual_model(COVERED[0], *[ENGLISH[0]] * 3, "42", None)
    assert not is_offered_a_multilingual_model(COVERED[0], *[ENGLISH[0]] * 4)
    assert not is_offered_a_multilingual_model()
