"""A memory file, rewritten to load whole. Lines move to an archive beside it, and none is changed."""

import io
import re
from bisect import bisect_left
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path, PurePath
from zipfile import ZipFile

import polars as pl

from whyforget.caps.grading import Grading, label_memories
from whyforget.claims.sentences import is_rule
from whyforget.health.findings import Finding
from whyforget.model.errors import InputError
from whyforget.model.notebook import Shown
from whyforget.model.reading import ReadOptions
from whyforget.model.record import in_file
from whyforget.model.safety import is_safety_fact
from whyforget.model.text import count
from whyforget.policy.plan import Plan, cut
from whyforget.policy.ranking import Ranking, rank
from whyforget.read.files import File
from whyforget.read.registry import read_store
from whyforget.read.systems.markdown import mentions_in
from whyforget.read.systems.markdown_blocks import SEPARATOR, blocks, front_matter
from whyforget.read.writing import check_writable, write_file

REASONS = ("short-lived", "duplicate", "superseded", "weakest", "no room")
"""Why a part moves, in the order in which parts do."""
_FOUND = {"stale-date": "short-lived", "duplicate": "duplicate", "conflict": "superseded"}
_ARCHIVE = re.compile(r"archive-[0-9a-f]{6}\.md")
_DEFINITION = re.compile(r" {0,3}(\[[^\]]+\]):\s*\S+(?:\s+[\"'(].*)?\s*$|(\[\^[^\]]+\]):")
_OF_RULES = re.compile(r"(?i)\b(?:rules|constraints|safety|guardrails)\b")
_SCRATCH = re.compile(r"(?i)\W*(?:wip|tmp|scratch|done)\b|\[x\]")
_CODECS = ("utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Shown):
    """A memory file that loads whole, as `data`, and the `archive` of what was `moved` out of it."""

    name: str
    fits: bool
    """False if even what must stay is over the limit. Then nothing is moved."""
    data: bytes
    moved: pl.DataFrame
    """The `line` in the original, `why` and `text` of each part that moves."""
    archive: bytes = b""
    archive_name: str | None = None

    @property
    def sentence(self) -> str:
        if not self.fits:
            return (
                f"{self.name} cannot be made to fit: its rules, safety facts and what the exam needs "
                "are over the limit by themselves. Shorten some, or move them to another file."
            )
        if not self.archive_name:
            return f"{self.name} already loads whole."
        return (
            f"{self.name} loads whole with {count(self.moved.height, 'entry', 'entries')} moved to "
            f"{self.archive_name}, which its last line links to."
        )

    def _table(self) -> pl.DataFrame:
        return self.moved

    def write(self, path: str | Path, sources: Collection[str] = ()) -> None:
        """Write a file that `fits`, with its archive beside it, but not over any of the `sources`."""
        name = Path(path).resolve().name
        linked = mentions_in((self.data + self.archive).decode(errors="ignore"))
        if _ARCHIVE.fullmatch(name) or (Path(path).exists() and name != self.name and name in linked):
            raise InputError(str(path), "that name is an archive's or a linked file's", "Choose another name")
        check_writable(path, sources)
        if self.archive_name and not (archive := Path(path).with_name(self.archive_name)).exists():
            write_file(archive, self.archive)  # first, so that the link never leads nowhere
        write_file(path, self.data, sources)

    def zipped(self) -> bytes:
        """Both files as one download, so that neither is taken without the other."""
        with ZipFile(file := io.BytesIO(), "w") as both:
            both.writestr(self.name, self.data)
            if self.archive_name:
                both.writestr(self.archive_name, self.archive)
        return file.getvalue()


@dataclass(eq=False)
class _Part:
    """Lines that move together. A heading, a table's head or a list's lead-in goes wherever its parts do."""

    kind: str
    start: int
    text: str = ""
    parent: "_Part | None" = None
    level: int = 0
    lines: list[int] = field(default_factory=list)


class _Layout:
    """A file as parts, any of which can be written out as a file."""

    def __init__(self, text: str) -> None:
        self.lines = lines = io.StringIO(text, newline="").readlines()
        self.newline = found[0] if (found := re.search(r"\r\n|\r|\n", text)) else "\n"
        start = front_matter(lines)[1]
        self.parts = [_Part("front", 0, lines=list(range(start)))]
        self.owner = dict.fromkeys(range(start), self.parts[0])
        spans = {block.start: block for block in blocks(lines, start) if block.end > block.start}
        self.has_entries = any(block.kind == "entry" for block in spans.values())
        heading: _Part | None = None
        for at, block in spans.items():
            last, parent = self.parts[-1], heading
            is_indented = block.kind == "paragraph" and lines[at].startswith(("    ", "\t"))
            if (block.kind == "code block" or is_indented) and last.kind in ("item", "paragraph"):
                self._give(last, range(last.lines[-1] + 1, block.end))
                continue
            if block.kind == "heading":
                while parent and parent.level >= block.level:
                    parent = parent.parent
            elif block.kind == last.kind == "item" or (
                block.kind == last.kind == "row" and last.start == at - 1
            ):
                parent = last.parent
            elif block.kind in ("item", "row"):
                if last.kind == "paragraph" and last.text.rstrip("*_").endswith((":", "：")):
                    parent = last
                if block.kind == "row" and at >= 2 and lines[at - 1].strip() and at - 2 not in self.owner:
                    self.parts.append(parent := _Part("row", at - 2, parent=parent))
                    self._give(parent, (at - 2, at - 1))
            is_frame = block.kind == "paragraph" and (
                _DEFINITION.match(lines[at]) or lines[at].lstrip().startswith(("<summary", "<details"))
            )
            part = _Part("frame" if is_frame else block.kind, at, block.text, parent, block.level)
            self.parts.append(part)
            self._give(part, range(at, block.end))
            heading = part if block.kind == "heading" else heading
        # A file that is one run of lines holds a memory a line, and a blank line would join them.
        body = self.parts[1:]
        self.is_plain = len(body) > 1 and all(
            part.kind == "paragraph" and part.start - 1 in self.owner for part in body[1:]
        )
        last, heading = self.parts[0], None
        for at, line in enumerate(lines):
            if at not in self.owner:
                is_divider = line.strip() and not self.has_entries  # or a tag
                over = heading if heading and not line.lstrip().startswith("<") else self.parts[0]
                self._give(over if is_divider else last, [at])
            last = self.owner[at]
            heading = last if last.kind == "heading" else heading

    def _give(self, part: _Part, lines: Iterable[int]) -> None:
        for at in lines:
            part.lines.append(at)
            self.owner[at] = part

    def text_of(self, parts: Iterable[_Part], link: str = "") -> str:
        """The parts in their order, under whatever holds them."""
        shown = set(parts)
        while parents := {part.parent for part in shown if part.parent} - shown:
            shown |= parents
        out: list[str] = []
        before = -1
        for at in sorted(at for part in shown for at in part.lines):
            if out and at > before + 1 and self.lines[at].strip() and self._needs_gap(before, at):
                out.append(self.newline)
            out.append(self.lines[before := at])
        if link:
            if out and not out[-1].endswith(("\r", "\n")):
                out.append(self.newline)
            if self.has_entries and "".join(out).split()[-1:] != [SEPARATOR]:
                out.append(SEPARATOR + self.newline)
            elif out and out[-1].strip() and not (self.is_plain or self.has_entries):
                out.append(self.newline)
            out.append(link + self.newline)
        return "".join(out)

    def _needs_gap(self, above: int, below: int) -> bool:
        """Whether two lines that were apart would run together."""
        one, other = self.owner[above], self.owner[below]
        if self.is_plain or self.has_entries or not self.lines[above].strip():
            return False
        if other.start == below and other.kind in ("item", "row"):
            is_sibling = one.kind == other.kind and one.parent is other.parent and other.text
            return not (is_sibling or (one is other.parent and one.kind != "paragraph"))
        return True


def _reasons(
    layout: _Layout, plan: Plan, grading: Grading | None, by_worth: Ranking, findings: Iterable[Finding]
) -> dict[_Part, str | None]:
    """Each part that holds no other, first to move first, with why it would. None for one that must stay."""
    found = {row: _FOUND[each.kind] for each in findings if each.kind in _FOUND for row in each.poor_rows}
    memories = plan.memories.with_columns(
        line=in_file("line").cast(pl.Int64) - 1,
        needed=(label_memories(plan.ranking, grading) == "needed") | plan.memories["pinned"],
        worth=by_worth.memories["strength"].fill_null(0),
    )
    needed = {layout.owner.get(line) for line in memories.filter("needed")["line"]}
    by_line = {row["line"]: row for row in memories["line", "row", "retired", "worth"].iter_rows(named=True)}
    texts = pl.DataFrame({"content": [part.text for part in layout.parts]})
    parents, seen = {part.parent for part in layout.parts}, set()
    reasons: dict[_Part, str | None] = {}
    for part, is_safety in zip(layout.parts, texts.select(is_safety_fact()).to_series(), strict=True):
        memory, over = by_line.get(part.start, {}), part.parent
        over = over.parent if over and over.kind == "row" else over
        is_under_rules = over and (is_rule(over.text) or _OF_RULES.search(over.text))
        # The same words under another heading may be about something else.
        is_copy = part.text and (part.parent, part.text) in seen and part not in parents
        seen.add((part.parent, part.text))
        if part.kind in ("front", "frame") or part in needed:
            reasons[part] = None
        elif is_copy and not any(layout.lines[at].lstrip().startswith(("```", "~~~")) for at in part.lines):
            reasons[part] = "duplicate"
        elif memory.get("retired") in ("deleted", "superseded") and part not in parents:
            reasons[part] = "superseded"
        elif is_safety or is_rule(part.text) or (is_under_rules and part not in parents):
            reasons[part] = None
        elif part in parents:
            continue
        elif not memory or _ARCHIVE.search(part.text):
            reasons[part] = "no room"
        elif _SCRATCH.match(part.text):
            reasons[part] = "short-lived"
        else:
            reasons[part] = found.get(memory["row"], "weakest")

    def order(part: _Part) -> tuple[int, float, int]:
        worth = by_line.get(part.start, {}).get("worth", 0)
        return REASONS.index(reasons[part] or REASONS[-1]), worth, -part.start

    return {part: reasons[part] for part in sorted(reasons, key=order)}


def _encoding_of(file: File) -> tuple[str, str]:
    """The file's own encoding and byte-order mark."""
    for codec in filter(None, (*_CODECS, file.encoding, file.guessed_encoding)):
        for mark in ("", "\ufeff"):
            if (mark + file.text).encode(codec, "replace") == file.data:
                return codec, mark
    raise InputError(file.name, "it cannot be written back in its own encoding", "Save it as UTF-8")


def fit(
    file: File,
    options: ReadOptions,
    plan: Plan,
    grading: Grading | None,
    by_worth: Ranking,
    findings: Iterable[Finding],
    folder: Path | None,
) -> Fit:
    """Move as little as makes the plan's policy evict nothing. The archive's name is free in `folder`."""
    name, policy = PurePath(file.name).name, plan.ranking.policy
    moved = pl.DataFrame(schema={"line": pl.Int64, "why": pl.String, "text": pl.String})
    if not plan.counts["evicted"]:
        return Fit(name, True, file.data, moved)
    layout, (codec, mark) = _Layout(file.text), _encoding_of(file)
    reasons = _reasons(layout, plan, grading, by_worth, findings)
    options = options.model_copy(update={"format": "markdown", "encoding": codec, "infer": False})

    def encoded(text: str) -> bytes:
        return (mark + text).encode(codec)

    def rest(gone: Collection[_Part], archive: str = "archive-000000.md") -> str:
        # The link comes last, so once it loads, so does any code above it.
        return layout.text_of(reasons.keys() - gone, f"More notes are in [the archive]({archive}).")

    def loads_whole(gone: Collection[_Part]) -> bool:
        store = read_store(File(file.name, encoded(rest(gone)), encoding=codec), options)
        has_link = "archive-000000.md" in store.records["content"][-1]  # unclosed code would swallow it
        return has_link and not cut(rank(store, policy)).counts["evicted"]

    movable = [part for part, why in reasons.items() if why]
    if not loads_whole(movable):
        return Fit(name, False, file.data, moved)

    def fewest(parts: list[_Part], besides: list[_Part]) -> list[_Part]:
        return parts[: bisect_left(range(len(parts)), True, key=lambda n: loads_whole(parts[:n] + besides))]

    gone = fewest(movable, [])
    gone = fewest(gone[:-1], gone[-1:]) + gone[-1:]  # a long last part may leave room for others to return
    words = layout.text_of(gone).lower()
    definitions = [
        part
        for part in layout.parts
        if part.kind == "frame"
        and (label := _DEFINITION.match(layout.lines[part.start]))
        and (label[1] or label[2]).lower() in words
    ]
    archive = encoded(layout.text_of([*gone, *definitions]))
    # Named by its contents, since an upload's folder cannot be searched for a free name.
    digest = sha256(archive)
    while True:
        archive_name = f"archive-{digest.hexdigest()[:6]}.md"
        if not folder or not (there := folder / archive_name).exists() or File.read(there).data == archive:
            break
        digest.update(b".")
    rows = [
        (part.start + 1, reasons[part], part.text or "".join(layout.lines[at] for at in part.lines).strip())
        for part in gone
    ]
    moved = pl.DataFrame(sorted(rows), moved.schema, orient="row")
    return Fit(name, True, encoded(rest(gone, archive_name)), moved, archive, archive_name)
