import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from builders import exam_in
from whyforget import Exam, InputError
from whyforget.read.exams import exam_table, exam_toml
from whyforget.read.writing import table_csv, table_xlsx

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


def read(data):
    return exam_in(data)


@pytest.mark.parametrize(
    "text",
    [
        json.dumps([DIET, HOME]),
        exam_toml(Exam(question=[DIET, HOME])).replace("\n", "\r"),
        json.dumps({"questions": [DIET, HOME]}, indent=2),
        f"{json.dumps(DIET)}\n{json.dumps(HOME)}\n",
        'id,text,needs,critical\ndiet,Eats?,"m1; contains:nuts, raw|m3",no\nhome,,"4, 5",\n',
        "Our exam\n\nID\tQuestion\tEvidence\tIs Critical\tNotes\n"
        "diet\tEats?\tm1;Contains: nuts, raw | m3\tN\tx\n\nhome\t\t[4, 5]\tYES\t\n",
    ],
)
def test_every_spelling_gives_the_same_exam(text):
    assert read(text).questions == Exam(question=[DIET, HOME]).questions


@given(st.lists(QUESTIONS, max_size=3, unique_by=lambda question: question["id"]), WORDS)
def test_exams_survive_every_way_of_saving(questions, words):
    exam = Exam(question=questions, must_keep=[{"id": "rule", "contains": [words], "types": ["x", "y"]}])
    for data in (exam_toml(exam), table_csv(exam_table(exam)), table_xlsx(exam_table(exam))):
        assert read(data).model_dump() == exam.model_dump()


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
        read(text)
