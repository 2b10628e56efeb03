"""Opening stores, policies and exams by path or by name."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from whyforget.formats.exams import read_exam
from whyforget.formats.options import ReadOptions
from whyforget.formats.registry import read_store
from whyforget.formats.source import Source
from whyforget.model.errors import InputError
from whyforget.model.exam import Exam
from whyforget.model.store import Store
from whyforget.policy.files import changed, read_policy
from whyforget.policy.registry import SCORERS
from whyforget.policy.settings import Policy
from whyforget_samples import SAMPLES


def is_sample(store: str | Path) -> bool:
    """A file wins over a sample of the same name."""
    return str(store) in SAMPLES and not Path(store).is_file()


def load_store(store: str | Path, *, format: str | None = None) -> Store:
    """Open a file or a sample."""
    if is_sample(store):
        return load_sample(str(store))
    if not Path(store).exists():
        mend = f"Check the path, or name a sample: {', '.join(SAMPLES)}"
        raise InputError(str(store), "there is no such file or sample", mend)
    return read_store(Source.read(store), ReadOptions(format=format))


def load_sample(name: str) -> Store:
    sample = SAMPLES[name]
    exam = load_exam(sample.exam).model_copy(update={"name": f"{name}'s exam"}) if sample.exam else None
    return replace(read_store(Source.read(sample.store)), name=name, exam=exam)


def load_exam(path: str | Path) -> Exam:
    return read_exam(Source.read(path))


def load_policy(policy: str | Path = "default", changes: Mapping[str, Any] | None = None) -> Policy:
    """Open a policy by name or from a file, with changes such as `{"cap": 16, "salience.use": 0.1}`."""
    if str(policy) in SCORERS:
        loaded = Policy(name=str(policy))
    elif Path(policy).exists():
        loaded = read_policy(Source.read(policy))
    else:
        mend = f"Check the path, or name a policy: {', '.join(SCORERS)}"
        raise InputError(str(policy), "there is no such policy or file", mend)
    return changed(loaded, changes) if changes else loaded
