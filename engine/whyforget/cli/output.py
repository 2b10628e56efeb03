"""Printing. Secrets are hidden, and memory text never becomes markup or a terminal's control code."""

import functools
import os
import sys
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import fields, is_dataclass
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

import orjson
import polars as pl
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from whyforget.cli.commands import COMMANDS, Commands
from whyforget.model.errors import Notice, Progress, reworded
from whyforget.model.notebook import Shown
from whyforget.model.secrets import data_without_secrets, sentence_without_secrets
from whyforget.model.text import one_line, visible, visible_json
from whyforget.model.times import ISO_LAYOUT, day
from whyforget.policy.ranking import Ranking

_FLAG_OF = {"changes": "set"}


def as_flags(sentence: str) -> str:
    """`as_of` becomes --as-of, `date_order="dmy"` --date-order dmy, and `infer=False` --no-infer."""
    return reworded(sentence, _flag)


def _flag(argument: str, value: object) -> str | None:
    name = _FLAG_OF.get(argument, argument).replace("_", "-")
    commands, flags = _vocabulary()
    flag = f"--no-{name}" if value is False else f"--{name}"
    if flag not in flags or (name in commands and value is None):
        return None
    if isinstance(value, dict):
        return " ".join(f"{flag} {key}={each}" for key, each in value.items())
    return flag if isinstance(value, bool | None) else f"{flag} {value}"


@functools.cache
def _vocabulary() -> tuple[set[str], set[str]]:
    """The names of all commands, and of all flags."""
    flags = {flag for command in Commands().values() for each in command.params for flag in each.opts}
    return set(COMMANDS), flags


T = TypeVar("T")
BRIEF = ContextVar("brief", default=False)
"""Whether the running command keeps its lists short."""
is_brief = BRIEF.get


def fitting(items: Sequence[T], most: int) -> Sequence[T]:
    return items[:most] if is_brief() else items


def say_rest(number: int, what: str = "") -> None:
    if number > 0 and is_brief():
        say(f"… and {number:,} more{f' {what}' * bool(what)}; add --details to see all.", "dim")


_bars: list[Progress] = []


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """A reader such as `head` has left. The command goes on, so exit 1 still means a failed check."""
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), self.file.fileno())
        self.quiet = True


def _text(sentence: str, style: str = "") -> Text:
    return Text(visible(sentence_without_secrets(sentence)), style)


def say(sentence: str, style: str = "", *, to_paste: bool = False) -> None:
    """A terminal gets lines that break between words. A pipe, and whatever holds a command, get one line."""
    console, text = _Console(), _text(sentence, style)
    if console.is_terminal and not to_paste and "whyforget " not in sentence:
        text.plain = "\n".join(_wrapped(line, console.width) for line in text.plain.split("\n"))
    console.print(text, soft_wrap=True)


def _wrapped(line: str, width: int) -> str:
    indent = " " * (len(line) - len(line.lstrip(" -└")))
    return textwrap.fill(
        line, width, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )


def warn(sentence: str, style: str = "red") -> None:
    _Console(stderr=True).print(_text(sentence, style), soft_wrap=True)


@contextmanager
def progress_bar() -> Iterator[Progress | None]:
    """Shown on a terminal only, and gone once the work is done. Work within that work shares it."""
    if not sys.stderr.isatty() or _bars:
        yield _bars[0] if _bars else None
        return
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Reading", total=1)
        _bars.append(lambda done, doing: bar.update(task, completed=done, description=doing))
        try:
            yield _bars[0]
        finally:
            _bars.clear()


@contextmanager
def stage_progress() -> Iterator[Progress]:
    """For work that takes minutes: with no terminal, a line for the log at each quarter."""
    said = -1

    def log(done: float, doing: str) -> None:
        nonlocal said
        if said < (said := int(done * 4)):
            warn(f"{doing}: {done:.0%}", "dim")

    with progress_bar() as bar:
        yield bar or log


def say_notices(notices: Iterable[Notice]) -> None:
    for notice in notices:
        if notice.kind != "shadowed":  # said once, on stderr, when the store is opened
            say(f"Note: {as_flags(notice.message)}", "yellow", to_paste=notice.kind == "erased")


def say_assumptions(assumptions: Sequence[str]) -> None:
    say(" ".join(fitting(assumptions, 1)), "dim")
    say_rest(len(assumptions) - 1, "assumptions")


def say_setting(ranking: Ranking) -> None:
    dates = set(ranking.as_of_by_scope.values())
    when = "each user's latest date" if len(dates) > 1 else ranking.as_of and day(ranking.as_of)
    say(f"{ranking.store.name} · policy {ranking.policy.name}" + f" · as of {when}" * bool(when), "dim")


def _cell(value: object, whole: bool) -> str:
    if value is None:
        return "–"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        return f"{value:,}" if isinstance(value, int) else f"{value:.3f}"
    return visible(str(value)) if whole else one_line(str(value), 160)


def print_table(rows: pl.DataFrame, lines: int | None = 18, *, whole: bool = False) -> None:
    """Headed by the column names. `scope` is headed "user", and left out if it tells nothing.

    A brief table has the first rows that fit in `lines`, and at least one. None cuts nothing.
    """
    if "scope" in rows.columns and rows["scope"].n_unique() == 1:
        rows = rows.drop("scope")
    if rows.is_empty():
        return
    rows = rows.rename({"scope": "user"}, strict=False)
    lines = lines if is_brief() else None
    console, shown = _Console(), data_without_secrets(rows[:lines])
    frame = 5  # the heading, which may wrap, its rule, and a blank line on each side
    while lines and shown.height > 1 and len(console.render_lines(_table(shown, whole))) > lines + frame:
        shown = shown.head(-1)
    console.print(_table(shown, whole))
    say_rest(rows.height - shown.height)


def _table(rows: pl.DataFrame, whole: bool) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for name, dtype in rows.schema.items():
        heading = _text(name)
        table.add_column(heading, justify="right" if dtype.is_numeric() else "left", overflow="fold")
    for row in rows.iter_rows():
        table.add_row(*(Text(_cell(value, whole)) for value in row))
    return table


def _fields(result: Any) -> Mapping[str, Any]:
    if isinstance(result, Mapping):
        return result
    if isinstance(result, Shown) and (named := result._json()):
        return named
    return {each.name: getattr(result, each.name) for each in fields(result) if each.name[0] != "_"}


def _with_flags(value: object) -> object:
    if isinstance(value, Notice):
        return {"kind": value.kind, "message": as_flags(value.message)}
    if isinstance(value, Shown | Mapping) or is_dataclass(value):
        return {key: _with_flags(each) for key, each in _fields(value).items()}
    return [_with_flags(each) for each in value] if isinstance(value, list | tuple) else value


def _json(value: object, option: int = 0) -> bytes:
    def frames(value: object) -> orjson.Fragment:
        if not isinstance(value, pl.DataFrame):
            raise TypeError(type(value))
        times = pl.selectors.datetime().dt.strftime(ISO_LAYOUT)
        return orjson.Fragment(value.with_columns(times).write_json())

    return orjson.dumps(data_without_secrets(_with_flags(value)), frames, orjson.OPT_UTC_Z | option)


def _write_json(parts: Iterable[bytes]) -> None:
    try:
        sys.stdout.flush()
        sys.stdout.buffer.writelines(map(visible_json, parts))
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        _Console().on_broken_pipe()


def print_json(*results: object, **more: object) -> None:
    """Print one object: each result's JSON fields, or a dataclass's or a mapping's own, and then `more`.

    Frames become lists of objects, and times ISO UTC.
    """
    whole = {key: value for each in results if each is not None for key, value in _fields(each).items()}
    _write_json([_json(whole | more, orjson.OPT_APPEND_NEWLINE)])


def print_json_pages(name: str, pages: Iterable[pl.DataFrame], rest: Mapping[str, Any]) -> None:
    """As `print_json`, where the first list is too long to hold at once."""
    opening, bracket, closing = _json({name: [], **rest}, orjson.OPT_APPEND_NEWLINE).partition(b"[")
    listed = (_json(page)[1:-1] for page in pages if page.height)
    rows = (b"," * bool(number) + page for number, page in enumerate(listed))
    _write_json(chain([opening + bracket], rows, [closing]))
