import html
import json
import re
import shlex
from pathlib import Path

import pytest

from builders import jsonl, memory
from whyforget import ReadOptions, Study

MARKUP = "<img src=x onerror=alert(1)></script>{{ 7*7 }}"
PRIVATE = ("zqx store's.jsonl", "--exam", "zqx exam.json", "--policy", "zqx.toml")


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    """Everything that a user could word has `zqx` in it."""
    monkeypatch.chdir(tmp_path)
    records = [
        memory(f"zqx{age}", age, scope=scope, content=f"zqx {age} {MARKUP}", type="zqxtype", topic="zqxtopic")
        for scope in ("zqxana", "zqxbo")
        for age in (0, 1, 2, 3, 3000)
    ]
    Path(PRIVATE[0]).write_text(jsonl(records))
    questions = [
        {"id": f"zqxq{need}", "scope": "zqxana", "text": f"zqx? {MARKUP}", "needs": [need]}
        for need in ("zqx3", "zqx3000", "zqxmissing")
    ]
    questions.append({"id": "zqxleak", "scope": "zqxana", "forbids": ["zqx1", "zqxstray"]})
    rules = [{"id": "zqxrule", "contains": "zqx 2"}, {"id": "zqxidle", "contains": "zqxnothing"}]
    Path(PRIVATE[2]).write_text(json.dumps({"question": questions, "must_keep": rules}))
    policy = 'cap = 2\n[protect]\ncontains = ["zqx it\'s \\"é\\""]\n[half_life_days]\n"zqx.a=b" = 9'
    Path(PRIVATE[4]).write_text(policy, encoding="utf-8")


def written(cli, *arguments):
    run = cli("report", *arguments, "-o", "first.html")
    assert run.code == 0, run.err
    return Path("first.html").read_text(encoding="utf-8")


def own_part(page):
    """Without the chart library, in which any few letters may occur."""
    before, _library, after = re.split(r"<script>", page, maxsplit=2)
    return re.sub(r"'sha256-.*?'", "", before + after)


@pytest.mark.slow
@pytest.mark.parametrize(
    "arguments",
    [
        ("priya", "--unit", "tokens", "--cap", 200, "--target", 0.8, "--margin", 0, "--cap-only"),
        (*PRIVATE, "--scope", "zqxana", "--as-of", "now", "--no-infer"),
        (PRIVATE[0], "--policy", "file-order", "--as-of", "latest-per-scope"),
    ],
)
def test_the_printed_command_writes_the_same_bytes(cli, arguments):
    page = written(cli, *arguments)
    command = shlex.split(html.unescape(re.search(r'<pre id="command">(.*?)</pre>', page, re.S)[1]))
    assert "now" not in command
    assert cli(*command[1:]).code == 0
    same = Path("report.html").read_bytes() == Path("first.html").read_bytes()
    assert same


@pytest.mark.slow
@pytest.mark.parametrize("arguments", [PRIVATE, (PRIVATE[0], "--cap", 1, "--scope", "zqxana")])
def test_redaction_leaves_no_word_of_the_users(cli, arguments):
    page = own_part(written(cli, *arguments))
    assert "zqxana" in page
    assert "<img" not in page
    assert html.escape(MARKUP) in page
    redacted = own_part(written(cli, *arguments, "--redact"))
    assert re.findall(r".{0,60}(?:zqx|onerror).{0,20}", redacted, re.I) == []
    assert "Rank 3 " in redacted


def test_the_report_gives_the_decision_and_examines_the_cap(cli):
    page = own_part(written(cli, "priya", "--cap", 16))
    study = Study.open("sample:priya", cap=16)
    assert study.choose_cap().answer in page
    assert study.check().sentence in page
    assert "default-src 'none'" in page


def test_with_no_exam_it_is_capacity_and_says_what_it_omits():
    Path("zqx.jsonl").write_text(jsonl([*(memory(f"m{age}", age) for age in range(30)), {"id": "zqx"}]))
    study = Study.open("zqx.jsonl", cap=2, options=ReadOptions(skip_bad_rows=True))
    plain, redacted = (own_part(study.report(redact=redact).decode()) for redact in (False, True))
    for words in ("capacity, not correctness", "28 memories evicted", "3 more are not shown", "cap = 2\n"):
        assert words in plain
    assert (plain.count("<b>Note:</b>"), redacted.count("<b>Note:</b>")) == (len(study.notices),) * 2
    assert (len(study.notices) > 0, "zqx" in plain, "zqx" in redacted) == (True, True, False)
    assert study.store.fingerprint in redacted


def test_the_gate_command_carries_the_cap_and_a_target_of_zero():
    Path("my store.jsonl").write_text(jsonl([memory("a")]))
    command = Study.open("my store.jsonl", cap=7).replace(target=0.0).check_command()
    assert command == "whyforget check 'my store.jsonl' --cap 7 --target 0.0 --junit whyforget.xml"


def test_a_secret_that_a_policy_protects_is_hidden_in_the_report(cli, tmp_path):
    (policy := tmp_path / "policy.toml").write_text('[protect]\ncontains = ["the password is Hunter2xQ9z!"]')
    assert cli("report", "priya", "--policy", policy, "-o", report := tmp_path / "report.html").code == 0
    assert "Hunter2" not in report.read_text()
    assert "the password is [hidden]" in report.read_text()
