"""A memory file's versions, from the git repository that it is in."""

import os
import posixpath
import re
import subprocess
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from functools import cached_property
from itertools import pairwise
from pathlib import Path

import polars as pl

from whyforget.claims.judge import Judge
from whyforget.claims.sentences import sentences_of
from whyforget.compaction.rounds import Compaction, Rounds, follow
from whyforget.history.exports import DELETED, Export, in_order
from whyforget.model.errors import EmptyStoreError, InputError, Notice, Progress
from whyforget.model.reading import ReadOptions
from whyforget.model.store import Store
from whyforget.model.times import ExportDate
from whyforget.read.combine import combine
from whyforget.read.files import File
from whyforget.read.registry import read_store
from whyforget.read.systems.markdown import links_in, mentions_in
from whyforget.sources.source import Source, empty_store

# A repository's config can name programs: a pager, a monitor, a signature checker, diff drivers, and the
# transport that fetches what a partial clone lacks. Each is switched off, and no work tree is touched.
_GIT = ("git", "--no-pager", "--literal-pathspecs", "-c", "core.fsmonitor=false")
_OFFLINE = {"GIT_ALLOW_PROTOCOL": "", "GIT_NO_LAZY_FETCH": "1", "GIT_OPTIONAL_LOCKS": "0", "LC_ALL": "C"}
_NO_PROGRAMS = ("--no-show-signature", "--no-ext-diff", "--no-textconv")
# Commits of a side branch would interleave with these, and look like losses.
_ONE_LINE = ("--follow", "--first-parent", "--diff-merges=first-parent", "--root")
_LAYOUT = ("--raw", "-z", "--no-abbrev", "--no-color", "--no-notes", "--encoding=UTF-8", "--format=%H %at")
_CHANGE = re.compile(
    r"(?P<commit>[0-9a-f]{40,}) (?P<at>\d+)\0\n:\d+ (?P<mode>\d+) \w+ (?P<blob>\w+) "
    r"(?:[RC]\d+\0[^\0]+|[A-Z])\0(?P<path>[^\0]+)\0"
)
_NO_FILE = "000000"


@dataclass(frozen=True)
class FileVersion:
    commit: str
    at: datetime
    file: File
    """Empty where the commit deleted it."""
    linked: dict[str, File]
    """The notes that it links to or names, as they were in that commit, by the name that it gives them."""


@dataclass(frozen=True)
class GitFile(Source):
    path: str
    options: ReadOptions = field(default_factory=ReadOptions)

    def names(self) -> tuple[str, ...]:
        return (self.path,)

    def read(self, progress: Progress | None = None) -> Store:
        return self._stores[-1]

    def exports(self) -> list[Export]:
        return in_order(self._stores)

    @cached_property
    def _stores(self) -> list[Store]:
        said: set[str] = set()
        read, faults = self._read(lambda version: self._store(version, said))
        stores = [replace(store, dated=ExportDate(version.at, "commit")) for version, store in read]
        return [*stores[:-1], replace(stores[-1], notices=stores[-1].notices + faults)]

    def _read(
        self, reader: Callable[[FileVersion], Store]
    ) -> tuple[list[tuple[FileVersion, Store]], tuple[Notice, ...]]:
        """A version that cannot be read, such as a broken merge, is left out with a notice."""
        read, notices = [], []
        error = InputError(self.path, "no commit of it holds a memory", "Choose another file")
        for version in self.versions():
            try:
                read.append((version, reader(version)))
            except EmptyStoreError:
                read.append((version, empty_store(self.path)))
            except InputError as fault:
                error = fault
                notices.append(Notice("skipped-commit", f"Commit {version.commit[:7]} was left out. {fault}"))
        if not any(store for _, store in read):
            raise error
        return read, tuple(notices)

    def _store(self, version: FileVersion, said: set[str]) -> Store:
        """With the notes that it links to. Of those that it merely names, only lines that it once `said`."""
        parts = [read_store(version.file, self.options)]
        said.update(parts[0].records["content"])
        links = links_in(version.file.text) if version.linked else []
        for name, file in version.linked.items():
            with suppress(InputError):  # a linked file need not hold memories
                notes = read_store(file)
                moved = notes.records.filter(pl.col("content").is_in(said) | (name in links))
                parts += [replace(notes, records=moved)] * (moved.height > 0)
        return combine(parts, self.path) if len(parts) > 1 else parts[0]

    def rounds(self, judge: Judge, scope: str | None = None, progress: Progress | None = None) -> Rounds:
        """Each sentence that it ever had of one user, followed through every later commit."""
        read, faults = self._read(lambda version: read_store(version.file, self.options))
        everyone = pl.concat(store.records for _, store in read)
        user = replace(read[-1][1], records=everyone).one_scope(scope)
        held = [store.records.filter(~DELETED, scope=user)["content"].to_list() for _, store in read]
        rewrites = [
            Compaction(
                version.at,
                text="\n".join(
                    [*now, *(file.text for file in version.linked.values() if not file.is_binary)]
                ),
                claims=sentences_of("\n".join(before)),
            )
            for (version, _), (before, now) in zip(read[1:], pairwise(held), strict=True)
        ]
        return replace(follow(rewrites, judge, progress, "rewrite"), notices=faults)

    def versions(self) -> list[FileVersion]:
        """One for each commit of the current branch that changed it, oldest first, across renames."""
        file = Path(os.path.realpath(self.path))
        if file.is_dir():
            raise InputError(self.path, "it is a folder, and `git` follows one file", "Name the memory file")
        folder = next(each for each in file.parents if each.is_dir())  # its own may have been deleted
        above = self._git(folder, "rev-parse", "--show-cdup").decode().strip()
        top = (folder / above).resolve()
        path = file.relative_to(top).as_posix()
        log = os.fsdecode(self._git(top, "log", *_NO_PROGRAMS, *_ONE_LINE, *_LAYOUT, "--", path))
        changes = [each for each in _CHANGE.finditer(log) if each["mode"].startswith(("100", _NO_FILE))]
        if not changes:
            raise InputError(
                self.path, "no commit of this branch has it", "Check the path, or commit the file"
            )
        changes.reverse()
        blobs = self._contents(top, [each["blob"] for each in changes if each["mode"] != _NO_FILE])
        files = [
            File(self.path, blobs.get(each["blob"], b""), encoding=self.options.encoding) for each in changes
        ]
        wanted = [dict(_linked(*pair)) for pair in zip(changes, files, strict=True)]
        notes = self._contents(top, [name for names in wanted for name in names.values()])
        versions, at = [], datetime.min.replace(tzinfo=UTC)
        for change, own, names in zip(changes, files, wanted, strict=True):
            # Commits may share a second, or be dated out of order, and still one follows the other.
            at = max(datetime.fromtimestamp(int(change["at"]), UTC), at + timedelta(microseconds=1))
            linked = {
                link: File(os.path.normpath(Path(self.path).parent / link), notes[name])
                for link, name in names.items()
                if name in notes
            }
            versions.append(FileVersion(change["commit"], at, own, linked))
        return versions

    def _contents(self, top: Path, names: list[str]) -> dict[str, bytes]:
        """Of those that are files, as stored: no filter runs."""
        names, found, place = list(dict.fromkeys(names)), dict[str, bytes](), 0
        listed = self._git(top, "cat-file", "--batch", asked="".join(f"{name}\n" for name in names))
        for name in names:
            header = listed[place : (place := listed.index(b"\n", place) + 1)].split()
            if header[-1].isdigit():
                data = listed[place : (place := place + int(header[-1]) + 1) - 1]
                found |= {name: data} if header[1] == b"blob" else {}
            elif ":" not in name:
                raise InputError(self.path, "this clone lacks some of its versions", "Make a full clone")
        return found

    def _git(self, folder: Path, *arguments: str, asked: str = "") -> bytes:
        # GIT_DIR and the like would point at another repository than the file's.
        env = {key: value for key, value in os.environ.items() if not key.startswith("GIT_")} | _OFFLINE
        try:
            done = subprocess.run(
                [*_GIT, "-C", str(folder), *arguments],
                input=os.fsencode(asked),
                capture_output=True,
                env=env,
                check=False,
            )
        except OSError:
            raise InputError(self.path, "git is not installed", "Install git, or leave out `git`") from None
        if done.returncode == 0:
            return done.stdout
        why = done.stderr.decode(errors="replace").strip().partition("\n")[0].removeprefix("fatal: ")
        if "not a git repository" in why:
            mend = "Name the file where it is committed, or name its dated copies without `git`"
            raise InputError(self.path, "it is not in a git repository", mend)
        raise InputError(
            self.path, f"git cannot read its history ({why})", "Check that `git log` works there"
        )


def _linked(change: re.Match[str], file: File) -> Iterator[tuple[str, str]]:
    """Each note that it names within the repository, with git's name for that note in this commit."""
    is_notes = not file.is_binary and not file.utf8.lstrip().startswith((b"{", b"[{"))
    for link in mentions_in(file.text) if is_notes else ():
        path = posixpath.normpath(posixpath.join(posixpath.dirname(change["path"]), link))
        if path != change["path"] and path.isprintable() and not path.startswith(("../", "/")):
            yield link, f"{change['commit']}:{path}"
