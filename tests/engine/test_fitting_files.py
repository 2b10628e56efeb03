import random
from collections import Counter

import pytest

from whyforget import Study

RULE, SAFETY = "Never run migrations against production", "Ana is allergic to peanuts"


def notes(seed):
    rng, text = random.Random(seed), "---\ntitle: Notes\n---\n" * (seed % 2) + "# Notes\n\n"
    shapes = [
        "- Service {0} listens on 記{0}\n- WIP on branch {0}\n",
        "- Module {0} has parts\n  - part {0}a\n\n  - part {0}b\n",
        "\nBuild {0} like this:\n\n```sh\n# step {0}\n\nmake {0}\n```\n\n",
        "\n| Host{0} | Port |\n|---|---|\n| a{0} | 1 |\n| b{0} | 2 |\n\n",
        "\nSteps of job {0}:\n1. Fetch {0}\n2. Sort {0}\n\n",
        "\n## Area {0}\n- See [the wiki][w] on {0}\n",
        "\nTopic {0}\n---\n\nA paragraph on {0}.\n\n---\n\n",
        "- ~~Old fact {0}~~\n",
    ]
    parts = [rng.choice(shapes).format(n) for n in range(90)]
    for must in (RULE, SAFETY):
        parts.insert(rng.randrange(40, 90), f"\n- {must}\n")
    text += "".join(parts) + "\n[w]: wiki/start.html" + "\n" * (seed % 2)
    return ("\ufeff" * (seed % 3 == 0) + text.replace("\n", rng.choice(["\n", "\r\n"]))).encode()


def lines(*files):
    return [line for data in files for line in data.decode("utf-8-sig").splitlines() if line.strip()]


def placed(path):
    records = Study.open(path).store.records
    return set(records["content", "topic"].iter_rows())


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 3, 5])
def test_a_fitted_file_loads_whole_and_loses_nothing(cli, tmp_path, seed):
    limit = [
        ("--policy", "claude-code"),
        ("--policy", "openclaw", "--cap", 2500),
        ("--policy", "file-order", "--unit", "bytes", "--cap", 1500),
    ][seed // 2]
    (source := tmp_path / "MEMORY.md").write_bytes(before := notes(seed))
    assert cli("plan", source, *limit, "--json").json["counts"]["evicted"]
    cli("export", source, *limit, "-o", out := tmp_path / "OUT.md")
    [archive] = tmp_path.glob("archive-*.md")
    assert cli("plan", out, *limit, "--json").json["counts"]["evicted"] == 0
    data, moved = out.read_bytes(), archive.read_bytes()
    *kept, link = lines(data)
    assert f"({archive.name})" in link
    assert {f"- {RULE}", f"- {SAFETY}"} <= set(kept)
    assert not Counter(lines(before)) - Counter(kept + lines(moved))
    for part in (kept, lines(moved)):
        original = iter(lines(before))
        assert all(line in original for line in part)  # in order, and nothing new
        assert part.count("```sh") == part.count("```")
        assert "[w]: wiki/start.html" in part or "[w]" not in "".join(part)
    assert {each for each in placed(out) | placed(archive) if each[0] != link and each[0][:4] != "[w]:"} == {
        each for each in placed(source) if each[0][:4] != "[w]:"
    }
    assert data[:8] == before[:8]
    assert data.count(b"\r\n") == data.count(b"\n") * (b"\r" in before)
    assert source.read_bytes() == before
    cli("export", out, *limit, "-o", again := tmp_path / "AGAIN.md")
    assert again.read_bytes() == data
    assert list(tmp_path.glob("archive-*")) == [archive]


@pytest.mark.slow
@pytest.mark.parametrize("shape", ["- {}\n", "{}.\n", "{}\n§\n"])
def test_fitting_twice_keeps_the_first_archive_and_secrets(cli, tmp_path, shape):
    source, out = tmp_path / "MEMORY.md", tmp_path / "OUT.md"
    facts = [f"Ana owns tree {n}" for n in range(30)] + ["The password is hunter2-Xk29fj"]
    source.write_text("".join(map(shape.format, facts)))
    for cap in (20, 10):
        cli("export", source, "--policy", "file-order", "--cap", cap, "-o", out)
        assert Study.open(out, policy="file-order", cap=cap).plan().counts["kept"] == cap
        out.replace(source)
    archives = list(tmp_path.glob("archive-*"))
    assert len(archives) == 2
    assert all(each.name in source.read_text() for each in archives)
    everything = lines(*(each.read_bytes() for each in tmp_path.glob("*.md")))
    assert all(everything.count(shape.format(fact).splitlines()[0]) == 1 for fact in facts)
    for taken in (source, *archives):
        before = taken.read_bytes()
        assert cli("export", source, "--policy", "file-order", "--cap", 5, "-o", taken).code == 2
        assert taken.read_bytes() == before


def test_what_the_exam_needs_stays_and_scraps_go_first(tmp_path):
    source, exam = tmp_path / "MEMORY.md", tmp_path / "exam.toml"
    source.write_text(
        "- Ana owns a kiln\n- WIP on a vase\n- Ana owns a kiln\n- Bo has a van\n- WIP on a jug\n"
    )
    exam.write_text('[[questions]]\nid = "q"\ntext = "What next?"\nneeds = [[{contains = "jug"}]]\n')
    fitted = Study.open(source, policy="file-order", cap=4, exam=exam).fit()
    assert fitted.moved["line", "why"].rows() == [(2, "short-lived"), (3, "duplicate")]


def test_too_many_rules_exit_1_and_write_nothing(cli, tmp_path):
    (source := tmp_path / "MEMORY.md").write_text("".join(f"- Never touch table {n}\n" for n in range(210)))
    assert cli("export", source, "--policy", "claude-code", "-o", tmp_path / "OUT.md").code == 1
    assert list(tmp_path.glob("*.md")) == [source]
