import json
import shlex
import sys

import pytest

from whyforget import InputError, Study

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the summarisers here are POSIX programs")


@pytest.fixture
def study(tmp_path):
    path = tmp_path / "ana.jsonl"
    texts = ["Ana keeps bees", "Ana is vegan", "Ana plays chess", "Ana owns 2 boats"]
    path.write_text(
        "\n".join(json.dumps({"id": id, "content": text}) for id, text in zip("abcd", texts, strict=True))
    )
    return Study.open(path)


def test_naive_reads_its_own_output_and_rederived_the_originals(study):
    run = study.summariser_drift("sed $d", rounds=3)
    assert (run.naive.claims, run.naive.survivors, run.naive.idempotent) == ([4, 3, 2, 1], ["a"], False)
    assert (run.rederived.claims, run.rederived.idempotent) == ([4, 3, 3, 3], True)
    assert run.naive.rounds[-1].matches[0].sentence == "Ana keeps bees."


def test_idempotence_compares_claims_and_not_their_number(study, tmp_path):
    script = 'if [ -e "$0" ]; then tail -n 1; else touch "$0"; head -n 1; fi'
    run = study.summariser_drift(shlex.join(["sh", "-c", script, str(tmp_path / "ran")]), rounds=1)
    assert (run.rederived.claims, run.rederived.idempotent) == ([4, 1], False)


def test_an_exam_question_fails_once_its_claim_is_lost(study, tmp_path):
    exam = tmp_path / "exam.toml"
    exam.write_text('[[question]]\nid = "game"\ntext = "Which game?"\nneeds = [["c"]]')
    run = study.replace(exam=exam).summariser_drift("sed $d", rounds=2)
    assert [held.failing for held in run.naive.rounds] == [[], [], ["game"]]


def test_copying_a_sample_loses_nothing():
    run = Study.open("sample:coding-agent").summariser_drift("cat", rounds=1)
    assert (run.naive.claims[1], run.naive.idempotent) == (len(run.originals), True)


@pytest.mark.slow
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
def test_a_failing_program_is_explained(study, command, problem):
    with pytest.raises(InputError, match=problem):
        study.summariser_drift(command)


def test_the_time_limit(study):
    with pytest.raises(InputError, match="did not finish"):
        study.summariser_drift("sh -c 'sleep 60 & wait'", timeout=0.1)


def test_there_is_no_shell(study):
    assert study.summariser_drift("echo $HOME | cat", rounds=1).naive.rounds[1].text == "$HOME | cat"


def test_the_saved_result_is_the_json(study, tmp_path, cli):
    path = tmp_path / "result.json"
    printed = cli(
        "drift", tmp_path / "ana.jsonl", "--summariser", "sed $d", "--rounds", 2, "-o", path, "--json"
    ).json
    assert printed == json.loads(path.read_text())
    assert (printed["naive"]["claims"], printed["naive"]["survivors"]) == ([4, 3, 2], ["a", "b"])


def test_a_saved_run_keeps_no_argument_that_could_be_a_key(study, tmp_path, cli):
    script, saved = tmp_path / "echo.sh", tmp_path / "run.json"
    script.write_text("head -n 1")
    command = shlex.join(["sh", str(script), "--key", "opensesame"])
    assert cli("drift", tmp_path / "ana.jsonl", "--summariser", command, "--rounds", 1, "-o", saved).code == 0
    assert json.loads(saved.read_text())["command"] == f"sh {script} … …"


def test_a_changed_number_is_not_kept_and_an_invention_is_reported(study):
    run = study.summariser_drift("echo Ana owns 3 boats. The landlord approved a new boiler.", judge="words")
    last = run.naive.rounds[-1]
    assert (last.verdicts[3], run.naive.claims[-1]) in (("unsure", 0), ("altered", 0))
    assert last.invented == ["The landlord approved a new boiler."]
