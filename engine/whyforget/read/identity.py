"""Matches records across exports, for formats whose ids change from one export to the next."""

import hashlib
import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import polars as pl

from whyforget.model.errors import Notice
from whyforget.model.record import IDENTITY, Identity
from whyforget.model.store import Store
from whyforget.read.reader import Renumbered
from whyforget.read.registry import traits_in, traits_of
from whyforget.read.scopes import new_ids, with_new_ids

_LEAST_SHARED = 0.2
"""Of the shorter description's words."""
_NAMED = re.compile(
    r"(?i:(?:^|\b(?:first|full|user|user's|my|his|her|their) )name(?::| is)) *(\w+)"  # First name: Ana
    r"|\A\W*(\w+)(?:'s| [a-z]+s)\b",  # Ana is, Ana's, Ana lives
    re.MULTILINE,
)
_FILLER = re.compile(
    r"the|this|that|there|here|user|human|customer|client|name|unknown|none|nothing|not|it|he|she|they|his"
    r"|her|their|my|an?|i|is|are|was|has|have|and|but|with|for|from|to|of|in|on|at|s|first|last|\w+ly"
)
_NO_NAME = re.compile(
    r"(Like|Love|Hate|Dislike|Prefer|Enjoy|Avoid|Own|Keep|Eat|Drink|Play|Need|Want|Take|Use|Alway|Sometime)s"
    r"|Often|Never|Also|No"
)


def _words(text: str) -> set[str]:
    # Chinese and Japanese have no spaces, so there each character is a word.
    found = re.findall(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+", text.casefold())
    return {word for word in found if not _FILLER.fullmatch(word)}


def _names(text: str) -> set[str]:
    """The name that it states; failing that, the one that it opens with."""
    found = _NAMED.findall(text.replace("’", "'"))
    stated = _words(" ".join(name for name, _ in found))
    # "Likes cats" and "Often travels" open with no name.
    opening = (name for _, name in found if name.istitle() and not _NO_NAME.fullmatch(name))
    return stated or _words(" ".join(opening))


def _named_apart(one: Sequence[str], other: Sequence[str]) -> bool:
    """Each set of texts names someone whom the other never mentions, and nobody whom it does."""
    ours, theirs = ({name for text in texts for name in _names(text)} for texts in (one, other))
    return bool(ours and theirs and not (ours & _words(" ".join(other)) or theirs & _words(" ".join(one))))


def _strangers(one: str, other: str) -> bool:
    """They name different people or, with no name in common, share next to no words."""
    ours, theirs = _words(one), _words(other)
    if _names(one) & theirs or _names(other) & ours:
        return False
    return _named_apart([one], [other]) or len(ours & theirs) < _LEAST_SHARED * min(len(ours), len(theirs))


ANOTHER_PERSON = "another-person"
UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_HAS_DISTINCTIVE_ID = ~pl.col("id").str.contains(r"^\D{0,8}\d{1,6}$")
"""Small numbers are any table's ids, and say nothing by themselves."""
_FEW = 5
_WHY = "agents of the same name seem to describe different people"


@dataclass(frozen=True)
class _Record:
    export: int
    id: str
    content: str
    known_by: tuple[Hashable, ...]
    lasts: bool
    is_person: bool

    def may_be(self, other: "_Record") -> bool:
        """Two ids that last, and differ, are two memories."""
        return self.id == other.id or not (self.lasts and other.lasts)


_Memory = list[_Record]
"""One memory's records, oldest first."""


@dataclass
class _Person:
    """One of the people who have gone by a scope's name."""

    exports: list[int] = field(default_factory=list)
    memories: list[_Memory] = field(default_factory=list)

    def could_be(self, records: Sequence[_Record]) -> bool:
        known = [memory[-1] for memory in self.memories]
        ours, theirs = ([each for each in side if each.is_person] for side in (known, records))
        if not (ours and theirs):  # the description was lost or erased, so only a name can tell
            return not _named_apart([each.content for each in known], [each.content for each in records])
        return any(
            (a.lasts and a.id == b.id) or not _strangers(a.content, b.content) for a in ours for b in theirs
        )

    def add(self, records: Sequence[_Record]) -> None:
        self.exports.append(records[0].export)
        free, left = list(self.memories), list(records)
        for key, only_if_alone in _SURE_TO_LIKELY:
            waiting = defaultdict(list)
            for memory in free:
                waiting[key(memory[-1])].append(memory)
            rivals, unmatched = Counter(map(key, left)), []
            for record in left:
                fit = [memory for memory in waiting[key(record)] if memory[-1].may_be(record)]
                if key(record) is None or not fit or (only_if_alone and len(fit) + rivals[key(record)] > 2):
                    unmatched.append(record)
                else:
                    waiting[key(record)].remove(fit[0])
                    fit[0].append(record)
            free, left = [memory for group in waiting.values() for memory in group], unmatched
        self.memories += [[record] for record in left]


# What two records of one memory share, surest first, and whether that counts only if no other has it.
_SURE_TO_LIKELY: tuple[tuple[Callable[[_Record], Hashable], bool], ...] = (
    (lambda record: record.id if record.lasts else None, False),
    (lambda record: (record.known_by, record.content, record.id), False),
    (lambda record: (record.known_by, record.content), False),
    (lambda record: record.known_by if any(record.known_by) else None, True),
)


def renumbering(format: str) -> Renumbered | None:
    """None if every id of a store in this format lasts."""
    return next((traits.renumbered for traits in traits_in(format) if traits.renumbered), None)


def _records(store: Store, export: int, rule: Renumbered) -> dict[str, list[_Record]]:
    """By scope. Beside other formats, only the counter's ids are known to be this one's."""
    rows = store.records
    if traits_of(store.format).renumbered != rule:
        rows = rows.filter(pl.col("id").str.contains(rf"^(?:{rule.counter})(?:@\d+)*$"))
    scopes = defaultdict(list)
    for row in rows.select(*{*IDENTITY, "content", "topic", *rule.known_by}).iter_rows(named=True):
        known_by = tuple(row[name] for name in rule.known_by)
        is_person = rule.person is not None and row["topic"] == rule.person
        scopes[row["scope"]].append(
            _Record(export, row["id"], row["content"], known_by, bool(UUID.search(row["id"])), is_person)
        )
    return scopes


def _people(stores: Sequence[Store]) -> list[tuple[str, list[_Person]]]:
    """Each scope with its people, in order of appearance. Empty where ids last."""
    scopes: dict[tuple[Renumbered, str], list[_Person]] = defaultdict(list)
    for rule in dict.fromkeys(filter(None, (renumbering(store.format) for store in stores))):
        for export, store in enumerate(stores):
            for scope, records in _records(store, export, rule).items():
                people = scopes[rule, scope]
                latest_first = sorted(people, key=lambda person: -person.exports[-1])
                same = next((p for p in latest_first if not rule.person or p.could_be(records)), None)
                if same is None:
                    people.append(same := _Person())
                same.add(records)
    return [(scope, people) for (_, scope), people in scopes.items()]


def aligned_ids(
    stores: Sequence[Store], numbers: Sequence[int] | None = None, reserved: Collection[Identity] = ()
) -> list[dict[Identity, str]]:
    """For exports, oldest first: the id that each record's memory has in the newest export that holds it.

    A memory that has gone keeps its id, unless a later export uses that or it is `reserved`. Then it gets
    the number of its last export, as in `block-0@1`. A record that is not listed has an id that lasts.
    """
    ids: list[dict[Identity, str]] = [{} for _ in stores]
    for scope, people in _people(stores):
        held = (store.records.filter(scope=scope)["id"] for store in stores)
        last_used = {id: export for export, some in enumerate(held) for id in some}
        for memory in (memory for person in people for memory in person.memories):
            last = memory[-1]
            is_reserved = (scope, last.id) in reserved and last.export < len(stores) - 1
            name = last.id
            if not last.lasts and (is_reserved or last_used[name] > last.export):
                name += f"@{numbers[last.export] if numbers else last.export + 1}"
            for record in memory:
                ids[record.export][scope, record.id] = name
    return ids


def aligned(stores: Sequence[Store]) -> list[Store]:
    """Exports, oldest first, in which one memory has one id."""
    return [with_ids(store, ids) for store, ids in zip(stores, aligned_ids(stores), strict=True)]


def with_ids(store: Store, ids: Mapping[Identity, str]) -> Store:
    """The store with these ids in place of its own, wherever it names them."""
    moved = {memory: id for memory, id in ids.items() if memory[1] != id}
    if not moved:
        return store
    moves = pl.DataFrame([(*memory, id) for memory, id in moved.items()], [*IDENTITY, "new"], orient="row")
    successor = pl.when(kind="supersede").then(new_ids(store.events, "value", moves)).otherwise("value")
    events = store.events.with_columns(new_ids(store.events, "id", moves), value=successor)
    fingerprint = _fingerprint_after(store, sorted(moved.items()))
    return replace(store, records=with_new_ids(store.records, moves), events=events, fingerprint=fingerprint)


def _fingerprint_after(store: Store, change: object) -> str:
    return store.fingerprint and hashlib.sha256(f"{store.fingerprint}{change!r}".encode()).hexdigest()


def with_a_scope_each(stores: Sequence[Store]) -> list[Store]:
    """Files to be opened together, with a scope for each person where several go by one name."""
    taken = {scope for store in stores if renumbering(store.format) for scope in store.scopes}
    scopes: list[dict[str, str]] = [{} for _ in stores]
    message = f"In these files {_WHY}, so each person is a user, numbered in the files' order."
    for scope, people in _people(stores):
        free = (name for number in itertools.count(2) if (name := f"{scope} {number}") not in taken)
        for person, name in zip(people[1:], free, strict=False):
            for export in person.exports:
                scopes[export][scope] = name
    return [
        replace(
            store,
            records=store.records.with_columns(pl.col("scope").replace(names)),
            events=store.events.with_columns(pl.col("scope").replace(names)),
            fingerprint=_fingerprint_after(store, names),
            notices=(*store.notices, Notice(ANOTHER_PERSON, message)),
        )
        if names
        else store
        for store, names in zip(stores, scopes, strict=True)
    ]


def another_person(earlier: Store, later: Store) -> Notice | None:
    """Why memories that look alike were not matched, if that is so."""
    if all(len(people) == 1 for _, people in _people([earlier, later])):
        return None
    return Notice(ANOTHER_PERSON, f"In these exports {_WHY}, so their memories are not matched.")


def unrelated(earlier: Store, later: Store) -> str | None:
    """Why these do not look like two exports of one store, in a sentence. None if they do."""
    if notice := another_person(earlier, later):
        return notice.message
    if not (earlier and later) or (earlier.scopes.keys() & later.scopes.keys()) - {""}:
        return None
    ours, theirs = earlier.records, later.records
    if "" not in earlier.scopes and "" not in later.scopes:
        shared = ours.filter(_HAS_DISTINCTIVE_ID).join(theirs, on="id", how="semi")
        return None if shared.height else "These exports share no user and no id."
    # Two people may well have one fact in common, and with it the id that is made from its text.
    same_text = ours.join(theirs, on="content", how="semi")
    distinctive = ours.filter(_HAS_DISTINCTIVE_ID, ~pl.col("id").str.contains(r"^[0-9a-f]{16}$"))
    if (
        len(same_text) > min(len(ours), len(theirs), 2 * _FEW) / 2
        or distinctive.join(theirs, on="id", how="semi").height
        or ours.join(theirs, on=["id", "created_at"], how="semi").height
    ):
        return None
    how_much = "little" if len(same_text) else "no"
    return f"These exports share no named user, no lasting id and {how_much} text."
