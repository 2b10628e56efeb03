"""What one browser tab is looking at. It follows the user from page to page."""

from dataclasses import dataclass, field
from datetime import date
from functools import cache
from typing import Any

import streamlit as st

from whyforget import Event, Exam, InputError, Policy, ReadOptions, Study, load_policy
from whyforget.caps.estimate import Correction
from whyforget.cli.launch import Launch
from whyforget.model.policy import FADES_BY_NAME, differences
from whyforget.model.reading import Upload
from whyforget.policy.files import changed, choosing
from whyforget.sources.opening import place_of, source_of
from whyforget.sources.saved import open_workspace
from whyforget_samples import SAMPLES

# Stand-ins for stores whose real names are paths, which must not reach the URL.
LAUNCHED = ":launched"
UPLOADED = ":uploaded"
# The tour's sample, which no file or workspace store of the same name can displace.
TOURED = ":toured"
# Comes before the name of a workspace store.
WORKSPACE = "workspace:"

launch = cache(lambda: Launch.from_environment())
workspace = cache(lambda: open_workspace(launch().workspace))
launched_source = cache(
    lambda: source_of(launch().store, *launch().more, options=launch().options, workspace=launch().workspace)
)
_live_place = cache(lambda: place_of(launched_source()))


@cache
def home_store() -> str:
    """The store named on the command line."""
    name, *more = launched_source().names()
    is_saved = name.startswith(WORKSPACE) and "@" not in name
    return name if not more and (launched_source().is_bundled or is_saved) else LAUNCHED


def live_name() -> str | None:
    """The name in the workspace of the live store that the server was started on, if it has one."""
    try:
        return next(iter(workspace().names_of(place)), None) if (place := _live_place()) else None
    except InputError:
        return None  # `recorded.keep_up` reports the fault


def _name_of(store: str) -> str | None:
    if store == LAUNCHED:
        return live_name()
    return store.removeprefix(WORKSPACE) if store.startswith(WORKSPACE) else None


def _saved_policy(store: str) -> Policy | None:
    """A workspace store's own, unless the command line gave another for it."""
    if (name := _name_of(store)) is None:
        return None
    given = launch().policy if store == home_store() else None
    return given or workspace().saved_policy(name)


def _brings_fading(store: str) -> bool:
    sample = SAMPLES.get(View.tour_sample if store == TOURED else store)
    return sample is not None and sample.fades


def opening_policy(store: str) -> Policy:
    if own := _saved_policy(store) or (launch().policy if store == home_store() else None):
        return own
    policy = Policy() if store == TOURED else launch().policy_elsewhere
    return policy.with_fading(True) if _brings_fading(store) else policy


@dataclass
class Uploaded:
    files: tuple[str | Upload, ...]
    options: ReadOptions = field(default_factory=ReadOptions)
    name: str = ""
    """The store's, once it is read."""
    problem: InputError | None = None
    """Why they could not be read this way."""


@dataclass
class Asked:
    """A complaint on Audit. It stays out of the URL, since it may quote a memory."""

    user: str | None = None
    text: str = ""
    dates: tuple[date, ...] = ()
    meant: tuple[str, str] | None = None
    """The scope and id of the memory that was chosen among the candidates."""


_WORK = ("policy", "baseline", "has_own_policy", "exam", "exam_as_uploaded", "log", "corrections", "what_ifs")
"""What a user makes for one store. It waits in `View.set_aside` while another is in view."""


@dataclass
class View:
    store: str
    """A sample's name, LAUNCHED, UPLOADED, TOURED, or WORKSPACE and a name."""
    policy: Policy
    baseline: Policy
    """The policy as it was loaded, which Reset returns to."""
    has_own_policy: bool = False
    """It was loaded from a file or the workspace, so its fading is not a sample's."""
    scope: str | None = None
    """None until the user chooses one."""
    as_of: str | None = None
    fleet_as_of: str | None = None
    """The date to return to on leaving a user, whose map may have moved it."""
    what_ifs: tuple[Event, ...] = ()
    """Tried in this tab and written nowhere, not even in the URL."""
    mends: tuple[Event, ...] = ()
    """Those what-ifs that were made as mends, which saving the store records."""
    exam: Exam | None = None
    """Stands in for the store's own exam."""
    exam_as_uploaded: Exam | None = None
    """While `exam` is still this, its file holds all of it."""
    exam_downloaded: str = ""
    """The fingerprint of the last exam that was."""
    set_aside: dict[str, dict[str, Any]] = field(default_factory=dict)
    """The work on other stores, by store."""
    upload: Uploaded | None = None
    launched: tuple[tuple[str | Upload, ...], ReadOptions] | None = None
    """The files that the server was started with, once this tab has changed how they are read."""
    pending: Uploaded | None = None
    """Files that have arrived and are not read yet."""
    transcript: str | None = None
    """A sample's name or UPLOADED; None for the one on the command line, if any."""
    uploaded_transcript: Upload | None = None
    log: str | Upload | None = None
    corrections: tuple[Correction, ...] = ()
    """Of the log's estimated hits."""
    infer: bool = True
    mask: bool = False
    """Placeholders stand in for memory text and user names."""
    question: int | str | None = None
    """An exam question's number, or typed text."""
    memory: str | None = None
    """The id of the memory to explain; None for the one at the cut."""
    asked: Asked = field(default_factory=Asked)
    destination: str | None = None
    """The page that a callback wants, since it cannot change the page itself."""
    section: str | None = None
    """The part of the page in view; None for its first."""
    part: str | None = None
    """The choice within the section, by its name or number; None for the one that it opens with."""
    topics: tuple[str, ...] = ()
    """Recall's filter."""
    target: float = Study.target
    margin: float = Study.margin
    confidence: float = Study.confidence
    price: float | None = None
    rate: float | None = None
    keep: float = 0.7
    rounds: int = 4
    drop: str = "tail"
    evicted_only: bool = True
    compare: str | None = None
    against: str | None = None
    """The two policies side by side; None until the user picks one."""
    archive: bool = False
    shared_days: float | None = None
    """One half-life for every type, tried on Lifespans."""
    ebbinghaus: bool = False
    tour: int = 0
    """The tour's step, counted from 1."""
    tour_sample: str = "priya"
    before_tour: str = ""
    """The address that End returns to, even after a refresh."""
    mask_after_tour: bool = False
    problems: list[InputError] = field(default_factory=list)

    @property
    def is_edited(self) -> bool:
        """In more than the cap, its unit and the choice of policy."""
        return bool(differences(self.policy, self.baseline).keys() - {"cap", "unit", "name", "compared"})

    @property
    def recorded_name(self) -> str | None:
        """The name that the store has in the workspace, if any."""
        return _name_of(self.store)

    @property
    def pricing(self) -> dict[str, Any]:
        """The price and the rate, once both are given."""
        return {} if None in (self.price, self.rate) else {"price": self.price, "rate": self.rate}

    def change_policy(self, changes: dict[str, Any]) -> None:
        self.policy = load_policy(self.policy, changes)

    def choose_policy(self, name: str) -> None:
        """Back under the name that it was loaded with, it fades as it did, whatever `ttl` did in between."""
        returns = self.policy.name in FADES_BY_NAME and name == self.baseline.name
        self.policy = changed(self.policy, choosing(name))
        if returns:
            self.change_policy({"tiers.long_term": self.baseline.tiers.long_term})

    def set_fading(self, on: bool) -> None:
        """Turned on again, it has the floor that it was loaded with."""
        self.change_policy({"tiers.long_term": self.baseline.with_fading(on).tiers.long_term})

    def load_policy(self, policy: Policy) -> None:
        self.policy, self.baseline, self.has_own_policy = policy, policy, True

    def try_out(self, event: Event) -> None:
        """The memory stays in view, though it may move away from the cut."""
        self.what_ifs, self.memory = (*self.what_ifs, event), event.id

    def undo_what_if(self, place: int) -> None:
        self.what_ifs = self.what_ifs[:place] + self.what_ifs[place + 1 :]

    def reset(self) -> None:
        self.policy, self.memory, self.what_ifs = self.baseline, None, ()

    def open_section(self, section: str | None, page: str | None = None) -> None:
        self.section, self.part, self.destination = section, None, page

    def open_scope(self, scope: str | None) -> None:
        if self.scope is None:
            self.fleet_as_of = self.as_of
        elif scope is None:
            self.as_of = self.fleet_as_of
        self.scope, self.question, self.memory, self.topics = scope, None, None, ()

    def open_store(self, store: str) -> None:
        """A store is found as it was left. To a new one only the policy comes along.

        The fading that a sample brings stays with that sample.
        """
        is_home = store == home_store()
        if store != self.store:
            saved = _saved_policy(store)
            leaves_fading = _brings_fading(self.store) and not self.has_own_policy
            self.set_aside[self.store] = {name: getattr(self, name) for name in _WORK}
            self.store, self.exam, self.exam_as_uploaded, self.what_ifs = store, None, None, ()
            self.log, self.corrections = launch().usage if is_home else None, ()
            if saved:
                self.load_policy(saved)
            else:  # it was not picked on this store's exam
                self.change_policy({"compared": opening_policy(store).compared})
                if leaves_fading or (_brings_fading(store) and not self.policy.tiers.long_term):
                    self._fade_as(opening_policy(store))
            vars(self).update(self.set_aside.pop(store, {}))
        self.part, self.scope, self.as_of = None, None, launch().as_of if is_home else None
        self.open_scope(launch().scope if is_home else None)

    def _fade_as(self, other: Policy) -> None:
        self.policy, self.baseline = (
            load_policy(policy, {"tiers.long_term": other.floor_under(policy.name)})
            for policy in (self.policy, self.baseline)
        )
        self.has_own_policy = False


def opening_view(store: str) -> View:
    """As a new tab would show it."""
    policy, log = opening_policy(store), launch().usage if store == home_store() else None
    view = View(store, policy, policy, infer=launch().options.infer, log=log)
    view.open_store(store)
    return view


def current_view() -> View:
    if "view" not in st.session_state:
        st.session_state["view"] = opening_view(home_store())
    view: View = st.session_state["view"]
    return view
