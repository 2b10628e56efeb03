"""Any table (CSV, TSV, Excel, Parquet) as a header and cells of text. Stores, exams and logs share it."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import polars as pl

from whyforget.model.errors import EmptyStoreError, InputError, Notice
from whyforget.model.reading import ReadOptions
from whyforget.model.text import count, shorten
from whyforget.read import files
from whyforget.read.files import File
from whyforget.read.workbooks import (
    Sheet,
    as_cells,
    is_parquet,
    is_workbook,
    opening,
    read_parquet,
    read_sheets,
)

Row = Sequence[str | None]
ROWS_SEARCHED = 40


def normalise_header(name: str) -> str:
    """ "User ID", "userId" and "user-id" all become "user_id"."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return re.sub(r"[\W_]+", "_", words).strip("_").lower()


def header_key(name: str) -> str:
    """Equal for names that differ only in letter case, spacing or punctuation."""
    return re.sub(r"[\W_]+", "", name).lower()


def filled(row: Row) -> int:
    return sum(1 for cell in row if cell and cell.strip())


def count_known(row: Row, known: Collection[str]) -> int:
    keys = {header_key(name) for name in known}
    return len({header_key(cell) for cell in row if cell and len(cell) < 100} & keys)


def find_header(rows: Sequence[Row], known: Collection[str]) -> int:
    """The first row that names columns, or is as full as the rows under it. Titles are shorter."""
    usual = Counter(filled(row) for row in reversed(rows)).most_common(1)[0][0]
    scores = [count_known(row, known) for row in rows]
    for index, row in enumerate(rows):
        if scores[index] and (scores[index] >= min(2, max(scores)) and filled(row) >= min(2, usual)):
            above = rows[:index]
            # One familiar word under a row that is already full is a value, not a name.
            if scores[index] > 1 or usual == 1 or all(filled(title) < usual for title in above):
                return index
        if scores[index] and filled(row) >= max(usual, 3):
            return index
    return next(index for index, row in enumerate(rows) if filled(row) >= usual)


def column_names(header: Row) -> list[str]:
    """The header's own names, made distinct."""
    names: dict[str, None] = {}
    for number, cell in enumerate(header, start=1):
        # Polars takes "*" and "^…$" for patterns, not names.
        name = (cell or "").strip().strip("\ufeff").lstrip("^*") or f"column {number}"
        while name in names:
            name += f" ({number})"
        names[name] = None
    return list(names)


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
    csv.field_size_limit(max(csv.field_size_limit(), files.MAX_FILE_BYTES))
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
        files.check_table_size(file.name, len(lines), width)
        if rows:
            frames.append(pl.DataFrame(list(zip(*rows, strict=True)), schema=schema, orient="col"))
    return pl.concat(frames, rechunk=True), pl.Series(lines, dtype=pl.Int64), faults


_JSON_OR_TOML = re.compile(rb"(?:\s*+#[^\n]*+)*+\s*+(?:[\[{]|(?!sep=)[\w.-]+ *=)")


@dataclass(frozen=True)
class Grid:
    file: str
    cells: pl.DataFrame
    """Text under the header's own names. An empty cell is null; empty rows and repeated headers are gone."""
    numbers: pl.Series
    """Each row's line or row number in the file."""
    unit: str = "line"
    skipped: tuple[InputError, ...] = ()
    """Rows that did not fit the header or showed an error, with `skip_bad_rows`."""
    notices: tuple[Notice, ...] = ()

    def locate(self, index: int) -> str:
        return f"{self.unit} {self.numbers[index]}"

    def place(self, index: int) -> str:
        return f"{self.file}, {self.locate(index)}"


def is_table(file: File, known: Collection[str] = ()) -> bool:
    if file.is_binary:
        return is_parquet(file) or is_workbook(file)
    layout = layout_of(file, known)
    if layout.known > 1:
        return True
    if not layout.head or _JSON_OR_TOML.match(file.utf8):
        return False
    one_name = len(layout.head) > 1 and re.fullmatch(r"\w+( \w+)?\s*", ",".join(layout.head[0]))
    return bool(layout.known or one_name or (layout.regular >= 0.5 and len(layout.head) > 1))


def read_grid(file: File, options: ReadOptions, known: Collection[str]) -> Grid:
    """`known` holds names that the header may have, which tell it from a title above it."""
    file = file.with_encoding(options.encoding)
    if is_parquet(file):
        table = read_parquet(file)
        return parquet_grid(file.name, table, pl.int_range(1, len(table) + 1, eager=True))
    if is_workbook(file):
        return _read_workbook(file, options, known)
    layout = layout_of(file, known)
    if not layout.head:
        raise _empty(file.name)
    top = layout.head[: find_header(layout.head, known) + 1]
    files.check_table_size(file.name, 1, len(top[-1]))
    cells, lines, faults = split_rows(file, layout, len(top[-1]), len(top))
    if faults and not options.skip_bad_rows:
        raise faults[0]
    return _tidy(file.name, list(top), cells, lines, "line", tuple(faults))


def parquet_grid(file: str, table: pl.DataFrame, numbers: pl.Series) -> Grid:
    """Some rows of a Parquet file, with their numbers in it."""
    with opening(file, "Parquet"):
        cells = as_cells(table)
    return _tidy(file, [cells.columns], cells, numbers, "row")


def _empty(file: str) -> InputError:
    return EmptyStoreError(file, "the table is empty", "Export it again, or choose another file")


def _has_text(cells: pl.DataFrame) -> pl.Series:
    return cells.select(pl.any_horizontal(pl.all().str.contains(r"\S")).fill_null(False)).to_series()


def _read_workbook(file: File, options: ReadOptions, known: Collection[str]) -> Grid:
    sheets = read_sheets(file, options.sheet)
    used = {name: _has_text(sheet.cells).arg_true() for name, sheet in sheets.items() if sheet.cells.width}
    heads = {
        name: sheets[name].cells[rows[:ROWS_SEARCHED]].rows() for name, rows in used.items() if len(rows)
    }
    if not heads:
        raise _empty(file.name)
    name = max(heads, key=lambda name: max(count_known(row, known) for row in heads[name]))
    top: list[Row] = list(heads[name][: find_header(heads[name], known) + 1])
    notices: tuple[Notice, ...] = ()
    if others := ", ".join(repr(other) for other in heads if other != name):
        notices = (Notice("other-sheets", f"Sheet {name!r} was read, not {others}. Choose with `sheet`."),)
    unit = f"sheet {name!r}, row" if others else "row"
    broken = _broken_rows(sheets[name], used[name][len(top) - 1], known)
    mend = "Mend the formula, or clear the cell"
    faults = tuple(
        InputError(f"{file.name}, {unit} {row + 1}", f"{column} shows an error in place of a value", mend)
        for row, column in broken.items()
    )
    if faults and not options.skip_bad_rows:
        raise faults[0]
    body = used[name][len(top) :]
    body = body.filter(~body.is_in(list(broken)))
    return _tidy(file.name, top, sheets[name].cells[body], body + 1, unit, faults, notices)


def _broken_rows(sheet: Sheet, header_row: int, known: Collection[str]) -> dict[int, str]:
    """Rows with an error under a known name, and that name. Read as empty, it could unpin a memory."""
    header = sheet.cells.row(header_row)
    names = {column: name.strip() for column, name in enumerate(header) if count_known([name], known)}
    return {
        row: names[column] for row, column in sorted(sheet.broken) if row > header_row and column in names
    }


def _tidy(
    file: str,
    top: list[Row],
    cells: pl.DataFrame,
    numbers: pl.Series,
    unit: str,
    skipped: tuple[InputError, ...] = (),
    notices: tuple[Notice, ...] = (),
) -> Grid:
    *titles, header = top
    if not cells.width:
        raise _empty(file)
    cells.columns = names = column_names(header)
    text = (pl.when(pl.col(name).str.contains(r"\S")).then(pl.col(name)) for name in names)
    cells = cells.select(column.str.replace_all("\r\n", "\n", literal=True) for column in text)
    labels = {
        name: label.strip() for name, label in zip(names, header, strict=True) if label and label.strip()
    }
    keep = _has_text(cells)
    if len(labels) > 1:
        same = (pl.col(name).str.strip_chars(" \ufeff").eq_missing(label) for name, label in labels.items())
        keep &= ~cells.select(pl.all_horizontal(same)).to_series()
    cells = cells.drop(name for name in names if name not in labels and cells[name].is_null().all())
    if titles:
        first = shorten(" ".join(filter(None, titles[0])), 60)
        message = f"{count(len(titles), 'row')} above the header, from {first!r}, counted as a title."
        notices += (Notice("title-rows", message),)
    return Grid(file, cells.filter(keep), numbers.filter(keep), unit, skipped, notices)
