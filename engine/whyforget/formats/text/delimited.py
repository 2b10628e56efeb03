"""CSV and its kin, split into cells. Python's reader is used because it can tell each row's line."""

import csv
import io
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice

import polars as pl

from whyforget.formats.text import limits
from whyforget.formats.text.file import File
from whyforget.formats.text.headers import ROWS_SEARCHED, count_known, filled, find_header
from whyforget.model.errors import InputError

_SEPARATORS = "\t;,|"
_ONE_COLUMN = "\x1f"
_SAMPLE_BYTES = 1_000_000
_HEADER_CHARACTERS = 500  # the sniffer is slow on long lines
_DECLARED = re.compile(r'"?sep=(.)"?[,;\t]*(?=[\r\n])', re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    separator: str
    head: list[list[str]]
    """The first rows that are not empty."""
    known: int
    """How many known names the header has."""
    regular: float
    """The share of rows from the header on that are as wide as it, or 0 for one column."""


def layout_of(file: File, known: Collection[str]) -> Layout:
    sample = file.utf8[:_SAMPLE_BYTES].decode(errors="ignore")
    separator = _separator(sample, known)
    head = [cells for _, cells, _ in islice(_records(sample, separator), ROWS_SEARCHED)]
    if not head:
        return Layout(separator, head, 0, 0)
    table = head[find_header(head, known) :]
    width = len(table[0])
    regular = sum(len(row) == width for row in table) / len(table) if width > 1 else 0
    return Layout(separator, head, count_known(table[0], known), regular)


def _separator(sample: str, known: Collection[str]) -> str:
    """Sniffed from the header alone, since titles and memories are full of commas."""
    if (declared := _DECLARED.match(sample)) and declared[1] not in '"\r\n':
        return declared[1]
    lines = list(islice(filter(str.strip, io.StringIO(sample, newline=None)), ROWS_SEARCHED)) or [""]
    words = [re.split(f"[{_SEPARATORS}]", line) for line in lines]
    likely = find_header(words, known)
    header = lines[max(range(len(lines)), key=lambda at: (count_known(words[at], known), at == likely))]
    sniffer = csv.Sniffer()
    sniffer.preferred = sorted(_SEPARATORS, key=header.count, reverse=True)
    try:
        return sniffer.sniff(header[:_HEADER_CHARACTERS], _SEPARATORS).delimiter
    except csv.Error:
        return _ONE_COLUMN


def _records(text: str, separator: str) -> Iterator[tuple[int, list[str], bool]]:
    """Each row that is not empty: its first line, its cells, and whether its quotes were closed."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_FILE_BYTES))
    lines = io.StringIO(text, newline="").readlines()
    start = 1 if _DECLARED.match(text) else 0
    while start < len(lines):
        rest = map(lines.__getitem__, range(start, len(lines)))
        reader = csv.reader(rest, delimiter=separator, strict=True, skipinitialspace=separator != " ")
        done = 0
        try:
            for cells in reader:
                if "".join(cells).strip():
                    yield start + done + 1, cells, True
                done = reader.line_num
            return
        except csv.Error:
            cells, closed = _split_loosely(lines[start + done].rstrip("\r\n"), separator)
            if filled(cells):
                yield start + done + 1, cells, closed
            start += done + 1


def _split_loosely(line: str, separator: str) -> tuple[list[str], bool]:
    """For typed lines, where a quotation mark may be part of the text: "Soon", she said."""
    mark = re.escape(separator)
    found = re.findall(rf'(?: *"((?:[^"]|"")*+)" *|([^{mark}]*)){mark}', line + separator)
    closed = not any(bare.lstrip().startswith('"') and bare.count('"') % 2 for _, bare in found)
    return [quoted.replace('""', '"') or bare for quoted, bare in found], closed


def split_rows(
    file: File, layout: Layout, width: int, skip: int
) -> tuple[pl.DataFrame, pl.Series, list[InputError]]:
    """The cells after `skip` rows, each row's line, and the rows that do not fit the header."""
    schema = {str(number): pl.String for number in range(width)}
    frames, lines, faults = [pl.DataFrame(schema=schema)], [], []
    records = islice(_records(file.utf8.decode(), layout.separator), skip, None)
    while batch := list(islice(records, 20_000)):
        rows = []
        for line, cells, closed in batch:
            if closed and len(cells) == width:
                rows.append(cells)
            elif closed and not filled(cells[width:]):  # spreadsheets leave out empty cells at the end
                rows.append(cells[:width] + [""] * (width - len(cells)))
            else:
                problem = f"the row has {len(cells)} cells, but the header has {width}"
                mend = "Put double quotes around text that holds the separator, and double any inside it"
                problem = problem if closed else "a quotation mark opens a cell and nothing closes it"
                faults.append(InputError(f"{file.name}, line {line}", problem, mend))
                continue
            lines.append(line)
        limits.check_table_size(file.name, len(lines), width)
        if rows:
            frames.append(pl.DataFrame(list(zip(*rows, strict=True)), schema=schema, orient="col"))
    return pl.concat(frames, rechunk=True), pl.Series(lines, dtype=pl.Int64), faults
