import inspect
import re
import shlex
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest
from markdown_it import MarkdownIt

import whyforget
from driving import serving
from release import pictures, reference

ROOT = Path(__file__).parents[2]
README = (ROOT / "README.md").read_text(encoding="utf-8")
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def links(page):
    inline = [child for token in tokens(page) for child in token.children or []]
    return [address for child in inline if (address := child.attrs.get("href") or child.attrs.get("src"))]


def anchors(page):
    found = tokens(page)
    titles = [found[at + 1].content for at, token in enumerate(found) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def readme_lines(program):
    lines = [
        line.removeprefix("$ ")
        for token in tokens(PAGES[0])
        if token.type == "fence"
        for line in token.content.splitlines()
    ]
    found = [shlex.split(line, comments=True)[1:] for line in lines if line.startswith(f"{program} ")]
    assert found
    return found


@pytest.mark.slow
@pytest.mark.parametrize("arguments", [["serve"], *readme_lines("whyforget")], ids=" ".join)
def test_the_readmes_commands_run(arguments, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if arguments[0] == "serve":
        with serving(*arguments[1:]) as address:
            assert (
                build_opener(ProxyHandler({})).open(f"{address}/_stcore/health", timeout=60).read() == b"ok"
            )
    else:
        run = cli(*arguments)
        assert run.code == 0, run.err
        assert run.out


def test_the_readmes_make_targets_exist():
    targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.M)
    assert {target for (target,) in readme_lines("make")} <= set(targets)


def test_the_readmes_figures_are_those_of_the_benchmarks():
    figures = set(re.findall(r"\d+\.\d+[%×]", README))
    assert figures
    assert figures <= set(re.findall(r"\d+\.\d+[%×]", (ROOT / "docs/benchmarks.md").read_text("utf-8")))


def test_the_readme_lists_every_page():
    assert {f"docs/{page.name}" for page in PAGES[1:]} <= set(links(PAGES[0]))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for address in links(page):
        if "://" not in address:
            name, _, anchor = address.partition("#")
            target = page.parent / name if name else page
            assert target.exists(), address
            assert not anchor or anchor in anchors(target), address


def test_every_picture_is_shown_can_be_retaken_and_is_small():
    shown = {page.parent / address for page in PAGES for address in links(page) if "pictures/" in address}
    assert shown == set(pictures.FOLDER.iterdir()) == set(map(pictures.file_of, pictures.ADDRESSES))
    assert [file.name for file in shown if file.stat().st_size > 1_000_000] == []


def test_the_options_that_the_pages_name_exist():
    options = {name for one in reference.commands().values() for each in one.params for name in each.opts}
    text = "\n".join(page.read_text(encoding="utf-8") for page in PAGES)
    assert set(re.findall(r"`(--[a-z-]+)", text)) <= {*options, "--help", "--pairs"}


def test_the_studys_documented_methods_take_the_arguments_shown():
    section = (ROOT / "docs/library.md").read_text(encoding="utf-8").split("\n## ")[1]
    calls = re.findall(r"`(\w+)\((.*?)\)`", "".join(re.findall(r"^\| (.*?) \|", section, re.M)))
    assert calls
    for name, arguments in calls:
        taken = inspect.signature(getattr(whyforget.Study, name)).parameters
        assert set(re.findall(r"\w+", arguments)) <= set(taken), name


def test_the_command_reference_is_current():
    assert reference.PAGE.read_text(encoding="utf-8") == reference.page(), "run `make docs`"


def test_the_documented_functions_take_the_arguments_shown():
    section = (ROOT / "docs/library.md").read_text(encoding="utf-8").split("\n## Functions")[1]
    calls = re.findall(r"^\| `(\w+)\((.*?)\)`", section.split("\n## ")[0], re.M)
    assert calls
    for name, arguments in calls:
        taken = inspect.signature(getattr(whyforget, name)).parameters
        assert set(re.findall(r"\w+", arguments)) <= set(taken), name
