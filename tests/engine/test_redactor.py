from dataclasses import replace

import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from builders import exam_of, memory, store_of
from whyforget.model.errors import Notice
from whyforget.model.text import quote
from whyforget.present.redactor import PLAIN, Redactor

LONG = "Ana is allergic to walnuts, and carries an EpiPen wherever she goes."
STORE = store_of(memory("a", scope="ana", content=LONG), memory("b", scope="bo", content="Bo likes tea"))


def test_a_memory_keeps_its_placeholder_wherever_it_is_cut_short():
    redactor = Redactor(STORE)
    assert redactor.text(LONG) == "Text 1"
    said = f"{quote('Bo likes tea')} outlasts {quote(LONG, 20)} and {quote(LONG, 200)}."
    assert redactor.sentence(said) == "“Text 2” outlasts “Text 1” and “Text 1”."


@given(st.text("“”‘’\"' .…\nsecret", max_size=30), st.integers(5, 40))
def test_no_text_can_end_its_own_quotation(text, width):
    said = Redactor(STORE).sentence(f"It lost {quote('x' + text + 'secret', width)}.")
    assert said == "It lost “Text 1”."


def test_users_are_numbered_in_the_stores_order_and_a_new_column_is_private():
    rows = pl.DataFrame({"scope": ["bo"], "status": ["kept"], "anything": ["Bo"], "rank": [3]})
    assert Redactor(STORE).table(rows).row(0) == ("User 2", "kept", "Text 1", 3)
    assert PLAIN.table(rows).equals(rows)


def test_a_question_that_is_named_by_its_id_is_hidden_too():
    redactor = Redactor(STORE, exam_of({"id": "walnuts", "needs": "a"}))
    assert redactor.sentence("The walnuts question breaks.") == "The Id 1 question breaks."


def test_a_note_on_reading_keeps_only_its_gist():
    note = Notice("skipped-row", "Line 3, Priya's address, was skipped.")
    redactor = Redactor(replace(STORE, notices=(note,)))
    assert redactor.notice(note) == "Rows that could not be read were skipped."
