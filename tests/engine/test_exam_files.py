import io
import json
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from builders import exam_in
from seams.read import download_exam
from whyforget import Exam, InputError

DIET = {
    "id": "diet",
    "text": "Eats?",
    "needs": [["m1"], [{"contains": "nuts, raw"}, "m3"]],
    "critical": False,
}
HOME = {"id": "home", "needs": [["4"], ["5"]]}
WORDS = st.text("ab1;|,:=-'\"[é ", min_size=1, max_size=5).map(str.strip).filter(bool)
REFERENCES = st.lists(WORDS | st.fixed_dictionaries({"contains": WORDS}), min_size=1, max_size=2)
QUESTIONS = st.fixed_dictionaries(
    {"id": WORDS, "needs": st.lists(REFERENCES, min_size=1, max_size=2)},
    optional={"scope": WORDS, "text": WORDS, "forbids": REFERENCES, "critical": st.booleans()},
)


@pytest.mark.parametrize(
    "text",
    [
        json.dumps([DIET, HOME]),
        download_exam(Exam(question=[DIET, HOME])).decode().replace("\n", "\r"),
        json.dumps({"questions": [DIET, HOME]}, indent=2),
        f"{json.dumps(DIET)}\n{json.dumps(HOME)}\n",
        'id,text,needs,critical\ndiet,Eats?,"m1; contains:nuts, raw|m3",no\nhome,,"4, 5",\n',
        "Our exam\n\nID\tQuestion\tEvidence\tIs Critical\tNotes\n"
        "diet\tEats?\tm1;Contains: nuts, raw | m3\tN\tx\n\nhome\t\t[4, 5]\tYES\t\n",
    ],
)
def test_every_spelling_gives_the_same_exam(text):
    assert exam_in(text).questions == Exam(question=[DIET, HOME]).questions


@settings(max_examples=25)
@given(st.lists(QUESTIONS, max_size=3, unique_by=lambda question: question["id"]), WORDS)
def test_exams_survive_every_way_of_saving(questions, words):
    exam = Exam(question=questions, must_keep=[{"id": "rule", "contains": [words], "types": ["x", "y"]}])
    for data in (download_exam(exam), download_exam(exam, spreadsheet=True)):
        assert exam_in(data).model_dump() == exam.model_dump()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("id,needs,critical\na,m1,yes\nb,m2,perhaps\n", "line 3.*perhaps"),
        ("id,text,needs\na,Why?,m1\nb,How?,\n", "line 3.*neither needs nor forbids"),
        ("id,question\na,Why?\n", "no column for needs"),
        ("id,needs,critcal\na,m1,no\n", "meant .critical"),
        ("id,needs,contains\na,m1,diet\n", "line 2.*both"),
        ('[[question]]\nid = diet\nneeds = ["m1", "m2"]\n', "not valid TOML"),
        ('{"needs": "m1"}\n{"needs": oops}\n', "line 2"),
        ("", "no questions"),
    ],
)
def test_a_bad_exam_says_where(text, words):
    with pytest.raises(InputError, match=words):
        exam_in(text)


def spreadsheet_of(*texts):
    questions = [{"id": f"q{n}", "text": text, "needs": [["m"]]} for n, text in enumerate(texts)]
    return download_exam(Exam(question=questions), spreadsheet=True)


def test_text_in_a_spreadsheet_stays_text():
    texts = ["=1+1", "{=A1}", "https://example.com", "007", "<r>a & b</r>"]
    data = spreadsheet_of(*texts)
    sheet = zipfile.ZipFile(io.BytesIO(data)).read("xl/worksheets/sheet1.xml")
    assert b"<f" not in sheet
    assert b"hyperlink" not in sheet
    assert [question.text for question in exam_in(data).questions] == texts


def test_the_guard_before_a_formula_is_taken_off():
    assert exam_in("text,needs\n'=1+1,m\n").questions[0].text == "=1+1"


@pytest.mark.parametrize("fits", ["猫" * 32_767, "😀" * 16_383 + "x"], ids=["cat", "emoji"])
def test_a_spreadsheet_never_cuts_text_short(fits):
    assert exam_in(spreadsheet_of(fits)).questions[0].text == fits
    with pytest.raises(InputError, match="row 2"):
        spreadsheet_of(fits + "x")
