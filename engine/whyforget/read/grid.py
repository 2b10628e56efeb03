"""Any table (CSV, TSV, Excel, Parquet) as text under its header's names, for stores, exams and logs."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import islice

import polars as pl

from whyforget.model.errors import EmptyStoreError, InputError
from whyforget.model.reading import ReadOptions
from whyforget.model.text import count, shorten
from whyforget.read import files
from whyforget.read.columns import header_key
from whyforget.read.files import File
from whyforget.read.rows import Rows, numbered, skip_or_raise
from whyforget.read.workbooks import (
    as_cells,
    is_parquet,
    is_workbook,
    opening,
    read_parquet,
    read_sheets,
)

Row = Sequence[str | None]
ROWS_SEARCHED = 40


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


def layout_of(file: File, known: Collection[str]) -> tuple[str, list[list[str]]]:
    """The separator, and the first rows that are not empty."""
    sample = file.utf8[:_SAMPLE_BYTES].decode(errors="ignore")
    separator = _separator(sample, known)
    return separator, [cells for _, cells, _ in islice(_records(sample, separator), ROWS_SEARCHED)]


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


_JSON_OR_TOML = re.compile(rb"(?:\s*+#[^\n]*+)*+\s*+(?:[\[{]|(?!sep=)[\w.-]+ *=)")


def is_table(file: File, known: Collection[str]) -> bool:
    if file.is_binary:
        return is_parquet(file) or is_workbook(file)
    if not (head := layout_of(file, known)[1]):
        return False
    header, *_ = table = head[find_header(head, known) :]
    if (named := count_known(header, known)) > 1 or _JSON_OR_TOML.match(file.utf8):
        return named > 1
    is_regular = len(header) > 1 and 2 * sum(len(row) == len(header) for row in table) >= len(table)
    is_one_name = re.fullmatch(r"\w+( \w+)?\s*", ",".join(head[0]))
    return bool(named or (len(head) > 1 and (is_regular or is_one_name)))


def read_grid(file: File, options: ReadOptions, known: Collection[str]) -> Rows:
    """`known` holds names that the header may have, which tell it from a title above it."""
    if is_parquet(file):
        table = read_parquet(file)
        return parquet_grid(file.name, table, pl.int_range(1, len(table) + 1, eager=True))
    return (_read_workbook if is_workbook(file) else _read_text)(file, options, known)


def parquet_grid(file: str, table: pl.DataFrame, numbers: pl.Series) -> Rows:
    """Some rows of a Parquet file, with their numbers in it."""
    with opening(file, "Parquet"):
        cells = as_cells(table)
    return _tidy(Rows(file, cells, numbered("row", numbers)), [cells.columns])


def _read_text(file: File, options: ReadOptions, known: Collection[str]) -> Rows:
    separator, head = layout_of(file, known)
    if not head:
        raise _empty(file.name)
    top = head[: find_header(head, known) + 1]
    files.check_table_size(file.name, 1, width := len(top[-1]))
    schema = {str(number): pl.String for number in range(width)}
    frames, lines, faults = [pl.DataFrame(schema=schema)], [], []
    records = islice(_records(file.utf8.decode(), separator), len(top), None)
    while batch := list(islice(records, 20_000)):
        rows = []
        for line, cells, closed in batch:
            if closed and (len(cells) == width or not filled(cells[width:])):
                # Spreadsheets leave out empty cells at the end.
                rows.append(cells if len(cells) == width else (cells + [""] * width)[:width])
                lines.append(line)
            else:
                problem = f"the row has {len(cells)} cells, but the header has {width}"
                problem = problem if closed else "a quotation mark opens a cell and nothing closes it"
                mend = "Put double quotes around text that holds the separator, and double any inside it"
                faults.append(InputError(f"{file.name}, line {line}", problem, mend))
        files.check_table_size(file.name, len(lines), width)
        if rows:
            frames.append(pl.DataFrame(list(zip(*rows, strict=True)), schema=schema, orient="col"))
    skipped = skip_or_raise(faults, options.skip_bad_rows)
    locate = numbered("line", pl.Series(lines))
    return _tidy(Rows(file.name, pl.concat(frames, rechunk=True), locate, skipped), top)


def _read_workbook(file: File, options: ReadOptions, known: Collection[str]) -> Rows:
    sheets = read_sheets(file, options.sheet)
    used = {name: _has_text(cells).arg_true() for name, (cells, _) in sheets.items()}
    heads = {name: sheets[name][0][rows[:ROWS_SEARCHED]].rows() for name, rows in used.items() if len(rows)}
    if not heads:
        raise _empty(file.name)
    name = max(heads, key=lambda name: max(count_known(row, known) for row in heads[name]))
    (cells, errors), top = sheets[name], heads[name][: find_header(heads[name], known) + 1]
    others = ", ".join(repr(other) for other in heads if other != name)
    unit = f"sheet {name!r}, row" if others else "row"
    # Read as empty, an error under a known name could unpin a memory.
    broken = {
        row: f"{top[-1][column].strip()} shows an error in place of a value"
        for row, column in sorted(errors)
        if row > used[name][len(top) - 1] and count_known([top[-1][column]], known)
    }
    mend = "Mend the formula, or clear the cell"
    faults = (InputError(f"{file.name}, {unit} {row + 1}", problem, mend) for row, problem in broken.items())
    body = used[name][len(top) :]
    body = body.filter(~body.is_in(list(broken)))
    skipped = skip_or_raise(faults, options.skip_bad_rows)
    rows = Rows(file.name, cells[body], numbered(unit, body + 1), skipped)
    if others:
        rows = rows.noting("other-sheets", f"Sheet {name!r} was read, not {others}. Choose with `sheet`.")
    return _tidy(rows, top)


def _empty(file: str) -> InputError:
    return EmptyStoreError(file, "the table is empty", "Export it again, or choose another file")


def _has_text(cells: pl.DataFrame) -> pl.Series:
    return cells.select(pl.any_horizontal(pl.all().str.contains(r"\S")).fill_null(False)).to_series()


def _tidy(rows: Rows, top: Sequence[Row]) -> Rows:
    """Under the header that ends `top`. An empty cell is null; empty rows and repeated headers are gone."""
    *titles, header = top
    if not rows.cells.width:
        raise _empty(rows.file)
    cells = rows.cells.clone()
    cells.columns = names = column_names(header)
    text = (pl.when(pl.col(name).str.contains(r"\S")).then(pl.col(name)) for name in names)
    cells = cells.select(column.str.replace_all("\r\n", "\n", literal=True) for column in text)
    labels = {name: bare for name, cell in zip(names, header, strict=True) if cell and (bare := cell.strip())}
    keep = _has_text(cells)
    if len(labels) > 1:
        same = (pl.col(name).str.strip_chars(" \ufeff").eq_missing(label) for name, label in labels.items())
        keep &= ~cells.select(pl.all_horizontal(same)).to_series()
    cells = cells.drop(name for name in names if name not in labels and cells[name].is_null().all())
    if titles:
        first = shorten(" ".join(filter(None, titles[0])), 60)
        message = f"{count(len(titles), 'row')} above the header, from {first!r}, counted as a title."
        rows = rows.noting("title-rows", message)
    rows = replace(rows, cells=cells)
    return rows if keep.all() else rows.at(keep.arg_true())
