"""Topic files that no index line leads to, and index lines that lead to no file."""

from collections.abc import Iterator

import polars as pl

from whyforget.analysis.finding import Finding, finding_of
from whyforget.model.in_file import in_file
from whyforget.model.text import quote

_LONGEST_PATH = 200


def index_faults(memories: pl.DataFrame) -> Iterator[Finding]:
    """`memories` includes the retired, whose files are there all the same."""
    notes = memories.select(
        "row", "scope", "id", **{key: in_file(key) for key in ("file", "role", "line", "index", "links")}
    ).drop_nulls("role")
    topics = notes.filter(role="topic")
    for (file,), unreached in topics.filter(pl.col("index").is_null()).group_by("file", maintain_order=True):
        message = f"No index line leads to {quote(file, _LONGEST_PATH)}, so the agent may never open it."
        yield finding_of("index", unreached, message, "Add a line for it to the index, or remove the file.")
    lines = notes.filter(role="index").drop_nulls("links")
    # An index that was read alone says nothing of the files beside it.
    if lines.is_empty() or topics.is_empty():
        return
    links = lines.with_columns(pl.col("links").str.json_decode(pl.List(pl.String))).explode("links")
    link = pl.col("links")
    broken = links.filter(~link.is_in(notes["file"].implode()), ~link.str.contains(r"^(?:\.\./|/|~)"))
    for row, scope, id, file, line, target in broken.select(pl.exclude("role", "index")).iter_rows():
        message = (
            f"Line {line} of {quote(file, _LONGEST_PATH)} leads to {quote(target, _LONGEST_PATH)}, "
            "which is missing or holds no memory."
        )
        yield Finding("index", (id,), message, "Restore the file, or remove the line.", scope, (row,))
