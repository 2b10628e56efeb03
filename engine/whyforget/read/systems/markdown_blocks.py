"""A file's lines, divided into blocks. Every line with words on it falls in one."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from itertools import pairwise
from pathlib import PurePath
from typing import Literal

from whyforget.model.times import MONTH_IN_ENGLISH
from whyforget.read.dating import dates_in
from whyforget.read.rows import Object
from whyforget.read.systems.fields import moment

_YEAR_FIRST = r"\d{4}[-/.年년] ?\d\d?[-/.月월] ?\d\d?[日일]?"
_YEAR_LAST = r"\d\d?[./]\d\d?[./]\d{4}"
_NAMED = r"\d\d?(?:\.|st|nd|rd|th|er)? (?:de )?[^\W\d_]{3,10},? (?:de )?\d{4}"
_DAY = rf"{_YEAR_FIRST}|{_YEAR_LAST}|{_NAMED}|[A-Za-z]{{3,9}} \d\d?(?:st|nd|rd|th)?,? \d{{4}}"
_TIME = r"[T ]\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AP]M)?(?:Z|[+-]\d\d:\d\d| UTC)?"
_STAMP = rf"((?:{_DAY})(?:{_TIME})?)(?!\d)"
_WRITTEN = r"(?:date|added|created|recorded|saved|noted|learned|logged|(?:last )?updated|日期)[*_:： ]+"
_LEADING = re.compile(rf"(?:\[[ x]\] )?[\[(*_`【 ]*(?:{_WRITTEN})?{_STAMP}", re.IGNORECASE)
_ASIDE = re.compile(rf"[\[(（](?:{_WRITTEN})?{_STAMP}[\])）]", re.IGNORECASE)
_CELL = re.compile(rf"(?:^|; )(?:{_WRITTEN}|(?:day|when|time|timestamp): ){_STAMP}(?:;|$)", re.IGNORECASE)
_DATED_LINE = re.compile(rf"[\[*]*{_STAMP}")
_FIELD = re.compile(rf"[*_]*(?:date|日期)[*_:： ]+{_STAMP}", re.IGNORECASE)


def date_of_item(text: str) -> str | None:
    """One that opens it, stands alone in brackets in its first line, or fills a row's date column."""
    found = _LEADING.match(text) or _ASIDE.search(text.partition("\n")[0]) or _CELL.search(text)
    return date_in(found[1]) if found else None


def date_of_section(text: str) -> str | None:
    """A line such as "Date: 2026-03-31" speaks for what follows it."""
    return date_in(found[1]) if (found := _FIELD.match(text)) else None


def date_of_file(path: str) -> str | None:
    """In its name, or spread over its folders, as in 2026/03/31.md."""
    spread = re.search(r"(?<=/)\d{4}[-/]\d\d/\d\d(?=\.\w+$)", "/" + PurePath(path).as_posix())
    return date_in(spread[0] if spread else PurePath(path).name)


def date_in(text: str) -> str | None:
    """The first date in a heading, a name or a stamp. One still to come is a deadline, and dates nothing."""
    found: date | None = moment(text) if ":" in text else None
    found = found or next(dates_in(_in_iso(text)), None)
    tomorrow = (datetime.now(UTC) + timedelta(days=1)).date()
    return found.isoformat() if found and found.toordinal() <= tomorrow.toordinal() else None


def _in_iso(text: str) -> str:
    def hour(found: re.Match[str]) -> str:
        of_day = int(found[1]) % 12 + 12 * (found[3].lower() == "p") if found[3] else int(found[1])
        return f" {of_day:02}{found[2]}"

    def numbered(found: re.Match[str]) -> str:
        one, two, three = map(int, re.findall(r"\d+", found[0]))
        if found["year_first"]:
            return f"{one}-{two:02}-{three:02}"
        # Countries that write dots put the day first. With slashes, only the numbers can tell.
        if "." in found[0] or one > 12 or one == two:
            return f"{three}-{two:02}-{one:02}"
        return f"{three}-{one:02}-{two:02}" if two > 12 else found[0]

    def named(found: re.Match[str]) -> str:
        day, *_, year = re.findall(r"\d+", found[0])
        month = re.findall(r"[^\W\d_]{3,}", found[0])[0].lower()
        return f"{day} {MONTH_IN_ENGLISH.get(month, month)} {year}"

    text = re.sub(rf"(?P<year_first>{_YEAR_FIRST})|(?<![\d.]){_YEAR_LAST}", numbered, text)
    text = re.sub(_NAMED, named, text)
    return re.sub(r"(?i) (\d\d?)(:\d\d(?::\d\d)?)(?: ?([ap])m\b)?", hour, text)


MARKER = r" {0,3}(?:[-*+]|\d{1,9}[.)])"
SEPARATOR = "§"

_CODE_OR_COMMENT = re.compile(r"(`+[^`]*`+)|<!--(?:(?!<!--).)*?-->", re.DOTALL)
_LONE_TAG = re.compile(r"</?[A-Za-z][^<>]*>\s*|(?:<details[^<>]*>\s*)?<summary>.*</summary>\s*")
_TAG = re.compile(r"</?[A-Za-z][^<>]*>")
_TABLE_RULE = re.compile(r"(?=.*\|)(?=.*-)[\s|:-]+")
_BULLET = re.compile(r"\s*[•◦▪・●]\s*")
_SENTENCE_ENDS = tuple(".!?。！？")
_WRAPPED_FROM = 60


@dataclass(frozen=True)
class Block:
    kind: Literal["item", "paragraph", "row", "entry", "file", "heading", "code block", "comment"]
    start: int
    end: int
    text: str = ""
    level: int = 0
    """Of a heading."""


def joined(lines: list[str]) -> str:
    return "\n".join(line.rstrip("\r\n") for line in lines)


def text_span(lines: list[str], start: int, end: int) -> tuple[int, int]:
    filled = [at for at in range(start, min(end, len(lines))) if lines[at].strip()]
    return (filled[0], filled[-1] + 1) if filled else (start, start)


def blocks(lines: list[str], start: int) -> list[Block]:
    marks = [at for at in range(start, len(lines)) if lines[at].strip() == SEPARATOR]
    if not marks:
        return list(_markdown(lines, start))
    spans = (text_span(lines, above + 1, below) for above, below in pairwise([start - 1, *marks, len(lines)]))
    return [Block("entry", first, end, joined(lines[first:end]).strip()) for first, end in spans]


def _markdown(lines: list[str], start: int) -> Iterator[Block]:
    from markdown_it import MarkdownIt  # slow to import, and few stores need it

    # A tag on its own line would turn the list below it into raw HTML, and a no-break space
    # after a bullet would hide the item.
    shown = [
        "\n" if at < start or _LONE_TAG.fullmatch(line) else line.replace("\xa0", " ")
        for at, line in enumerate(lines)
    ]
    tokens = MarkdownIt("commonmark").disable("inline").parse(joined(shown))
    is_plain = sum(bool(token.map) and token.level == 0 for token in tokens) == 1
    done = start
    for index, token in enumerate(tokens):
        is_item = token.type == "list_item_open"
        if not token.map or token.level != int(is_item) or token.type.endswith("list_open"):
            continue
        yield from _between(lines, done, token.map[0])
        first, end = text_span(lines, *token.map)
        done = end
        if is_item:
            if end > first and _LONE_TAG.fullmatch(lines[end - 1]):
                done = end = text_span(lines, first, end - 1)[1]
            opening = re.sub(rf"^{MARKER}", "", lines[first]).strip()
            text = f"{opening}\n{textwrap.dedent(joined(lines[first + 1 : end]))}"
            yield from _without_comments(Block("item", first, end, text))
        elif token.type == "heading_open":
            text = tokens[index + 1].content
            if token.markup == "-" and (text.endswith(_SENTENCE_ENDS) or "\n" in text):  # a rule under prose
                yield from _prose(lines, first, end - 1, is_plain=False)
            else:
                yield Block("heading", first, end, text, int(token.tag[1]))
        elif token.type == "fence":
            yield Block("code block", first, end)
        elif token.type != "hr":
            yield from _prose(lines, first, end, is_plain=is_plain and token.type == "paragraph_open")
    yield from _between(lines, done, len(lines))


def _between(lines: list[str], start: int, end: int) -> Iterator[Block]:
    """What the parser was not shown or keeps to itself: summaries, link definitions and footnotes."""
    for at in range(start, end):
        if text := _TAG.sub("", lines[at]).strip():
            yield Block("paragraph", at, at + 1, text)


def _prose(lines: list[str], start: int, end: int, *, is_plain: bool) -> Iterator[Block]:
    is_comment = start < end and lines[start].lstrip().startswith("<!--")
    rule = next((at for at in range(start + 1, end) if _TABLE_RULE.fullmatch(lines[at])), None)
    if rule is not None and not is_comment:
        yield from _prose(lines, start, rule - 1, is_plain=False)
        yield from _rows(lines, rule, end)
        return
    firsts = [
        at
        for at in range(start, end)
        if at == start or (not is_comment and _starts_anew(lines[at - 1], lines[at], is_plain=is_plain))
    ]
    for first, last in pairwise([*firsts, end]):
        text = re.sub(r"(?m)^ {0,3}> ?", "", textwrap.dedent(joined(lines[first:last])))
        text = text[bullet.end() :] if (bullet := _BULLET.match(text)) else text
        yield from _without_comments(Block("paragraph", first, last, text))


def _starts_anew(above: str, line: str, *, is_plain: bool) -> bool:
    """Logs, and files that are one run of lines, hold a memory a line."""
    is_wrapped = len(above) >= _WRAPPED_FROM and not above.rstrip().endswith(_SENTENCE_ENDS)
    if _BULLET.match(line) or (_DATED_LINE.match(line) and (_DATED_LINE.match(above) or not is_wrapped)):
        return True
    return is_plain and not line[0].isspace() and not (is_wrapped and line[0].islower())


def _rows(lines: list[str], rule: int, end: int) -> Iterator[Block]:
    def cells(line: str) -> list[str]:
        inner = line.strip().removeprefix("|").removesuffix("|")
        return [cell.strip().replace("\\|", "|") for cell in re.split(r"(?<!\\)\|", inner)]

    names = cells(lines[rule - 1])
    if rule + 1 == end:
        yield Block("row", rule - 1, rule, "; ".join(filter(None, names)))
    for at in range(rule + 1, end):
        row = cells(lines[at])
        named = zip(names + [""] * len(row), row, strict=False)
        text = "; ".join(f"{name}: {cell}" if name else cell for name, cell in named if cell)
        yield Block("row", at, at + 1, text)


def _without_comments(block: Block) -> Iterator[Block]:
    if any(not found[1] for found in _CODE_OR_COMMENT.finditer(block.text)):
        yield Block("comment", block.start, block.end)
    text = _CODE_OR_COMMENT.sub(lambda found: found[1] or "", block.text).strip()
    yield Block(block.kind, block.start, block.end, text)


_PAIR = re.compile(r"\s*([\w-]+):(?:\s+(.*))?$")


def front_matter(lines: list[str]) -> tuple[Object, int]:
    """Its keys at any depth, and its length."""
    if not lines or lines[0].rstrip() != "---":
        return {}, 0
    end = next((at for at in range(1, len(lines)) if lines[at].rstrip() in ("---", "...")), 0)
    if not any(re.match(r"[\w-]+:", line) for line in lines[1:end]):
        return {}, 0
    keys: Object = {}
    key = "front_matter"
    for line in filter(None, map(str.rstrip, lines[1:end])):
        if found := _PAIR.match(line):
            key = found[1]
            if found[2] and (key not in keys or not line[0].isspace()):
                keys[key] = _unquoted(found[2])
        else:  # a value that runs on, or a list
            more, so_far = line.strip(), keys.get(key, "").lstrip("|>-")
            gap = ", " if more.startswith("- ") else " "
            keys[key] = gap.join(filter(None, [so_far, _unquoted(more.removeprefix("- "))]))
    return keys, end + 1


def _unquoted(value: str) -> str:
    return value[1:-1] if len(value) > 1 and value[0] == value[-1] and value[0] in "\"'" else value
