import json
import shlex
import sys

import pytest

from whyforget import File, InputError, grade, load_exam
from whyforget.cli.compaction import run_summariser
from whyforget.cli.options import Shared
from whyforget.compaction.summariser import read_run, summarise_with, summariser_drift

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the summarisers here are POSIX programs")


@pytest.fixture
def study(tmp_path):
    path = tmp_path / "ana.jsonl"
    texts = ["Ana keeps bees", "Ana is vegan", "Ana plays chess", "Ana owns 2 boats"]
    path.write_text(
        "\n".join(json.dumps({"id": id, "content": text}) for id, text in zip("abcd", texts, strict=True))
    )
    return Shared().study(str(path))


@pytest.fixture
def plan(study):
    return study.plan()


def test_naive_reads_its_own_output_and_rederived_the_originals(plan):
    run = summariser_drift(plan.ranking, "sed $d", rounds=3)
    assert (run.naive.claims, run.naive.survivors, run.naive.idempotent) == ([4, 3, 2, 1], ["a"], False)
    assert (run.rederived.claims, run.rederived.idempotent) == ([4, 3, 3, 3], True)
    assert run.naive.rounds[-1].matches[0].sentence == "Ana keeps bees."


def test_idempotence_compares_claims_and_not_their_number(plan, tmp_path):
    script = 'if [ -e "$0" ]; then tail -n 1; else touch "$0"; head -n 1; fi'
    run = summariser_drift(plan.ranking, shlex.join(["sh", "-c", script, str(tmp_path / "ran")]), rounds=1)
    assert (run.rederived.claims, run.rederived.idempotent) == ([4, 1], False)


def test_an_exam_question_fails_once_its_claim_is_lost(plan, tmp_path):
    exam = tmp_path / "exam.toml"
    exam.write_text('[[question]]\nid = "game"\ntext = "Which game?"\nneeds = [["c"]]')
    run = summariser_drift(plan.ranking, "sed $d", grading=grade(plan.ranking, load_exam(exam)), rounds=2)
    assert [held.failing for held in run.naive.rounds] == [[], [], ["game"]]


def test_copying_a_sample_loses_nothing():
    run = summariser_drift(Shared().study("coding-agent").ranking, "cat", rounds=1)
    assert (run.naive.claims[1], run.naive.idempotent) == (len(run.originals), True)


@pytest.mark.parametrize(
    ("command", "problem"),
    [
        ("", "is empty"),
        ("cat 'open", "cannot be read"),
        ("no-such-summariser", "cannot be started"),
        ("sh -c 'echo out of memory >&2; exit 3'", "status 3.*out of memory"),
        ("true", "printed nothing"),
        (r"printf '\377'", "not UTF-8"),
        ("head -c 17000000 /dev/zero", "more than 16 MB"),
    ],
)
def test_a_failing_program_is_explained(command, problem):
    with pytest.raises(InputError, match=problem):
        summarise_with(command, "text")


def test_the_time_limit():
    with pytest.raises(InputError, match="did not finish"):
        summarise_with("sh -c 'sleep 60 & wait'", "text", timeout=0.1)


def test_there_is_no_shell():
    assert summarise_with("echo $HOME | cat", "text") == "$HOME | cat"


def test_the_saved_result_is_the_json_and_is_checked_when_read(study, tmp_path, capsys):
    path = tmp_path / "result.json"
    run_summariser(study, "sed $d", rounds=2, timeout=60, output=path, as_json=True)
    printed = json.loads(capsys.readouterr().out)
    assert printed == read_run(File.read(path)).model_dump()
    assert (printed["naive"]["claims"], printed["naive"]["survivors"]) == ([4, 3, 2], ["a", "b"])
    printed["originals"].pop()
    for document, problem in ((printed, "original claims"), ([], "not a saved")):
        with pytest.raises(InputError, match=problem):
            read_run(File("result.json", json.dumps(document).encode()))


def test_a_saved_run_keeps_no_argument_that_could_be_a_key(study, tmp_path, cli):
    script, saved = tmp_path / "echo.py", tmp_path / "run.json"
    script.write_text("print(input())")
    command = shlex.join([sys.executable, str(script), "--key", "opensesame"])
    assert cli("drift", tmp_path / "ana.jsonl", "--summariser", command, "--rounds", 1, "-o", saved).code == 0
    assert json.loads(saved.read_text())["command"] == f"{sys.executable} {script} … …"


def test_a_changed_number_is_not_kept_and_an_invention_is_reported(study):
    run = study.summariser_drift("echo Ana owns 3 boats. The landlord approved a new boiler.", judge="words")
    last = run.naive.rounds[-1]
    assert (last.verdicts[3], run.naive.claims[-1]) in (("unsure", 0), ("altered", 0))
    assert last.invented == ["The landlord approved a new boiler."]


def test_a_result_saved_without_verdicts_opens():
    rounds = [
        {
            "text": "t",
            "failing": None,
            "matches": [{"id": "a", "survived": held, "sentence": None, "score": 0}],
        }
        for held in (True, False)
    ]
    loop = {"idempotent": True, "rounds": rounds}
    saved = {"kind": "summariser-run", "store": "s", "command": "c", "naive": loop, "rederived": loop}
    saved["originals"] = [{"id": "a", "content": "Ana skis"}]
    run = read_run(File("result.json", json.dumps(saved).encode()))
    assert (run.naive.claims, run.judge) == ([1, 0], None)
