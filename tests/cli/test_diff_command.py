import pytest

from mem0_files import write_files


def causes(run):
    return [(each["id"], each["cause"]) for each in run.json["gone"]]


@pytest.mark.slow
def test_diff_lists_what_was_added_changed_and_gone(cli, tmp_path):
    old, new, history = write_files(tmp_path)
    plain = cli("diff", old, new, "--json")
    assert causes(plain) == [("nuts", "unknown"), ("locker", "unknown")]
    assert [each["content"] for each in plain.json["added"] + plain.json["changed"]] == [
        "Has a cat",
        "Lives in York",
    ]
    assert "recorded by the source: deleted on 1 Mar 2026" in cli("diff", old, new, "--history", history).out
    assert "Nothing changed" in cli("diff", old, old).out


def test_diff_refuses_a_history_that_is_none_and_an_unknown_scope(cli, tmp_path):
    old, new, _ = write_files(tmp_path)
    for option, value, problem in (("--history", old, "not a mem0 history"), ("--scope", "bo", "neither")):
        run = cli("diff", old, new, option, value)
        assert (run.code, problem in run.err) == (2, True)


def test_snapshots_are_compared_between_their_own_dates_and_the_report_holds_the_head(cli, tmp_path):
    old, new, _ = write_files(tmp_path)
    cli("import", old, "--name", "bot", "--taken-at", "2026-02-10")
    cli("import", new, "--name", "bot", "--taken-at", "2026-04-20")
    gone = cli("diff", "bot@1", "bot@2", "--json").json["gone"][0]
    assert (gone["last_seen"], gone["missing_by"]) == ("2026-02-10T00:00:00Z", "2026-04-20T00:00:00Z")
    cli("report", "bot", "-o", tmp_path / "report.html")
    assert cli("verify", "--json").json["head"] in (tmp_path / "report.html").read_text()
