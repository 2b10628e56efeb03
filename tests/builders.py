"""Small stores and exams, written in a line or two."""

import json
from contextlib import chdir, contextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from whyforget import Exam, Policy, ReadOptions, Study, load_exam, load_store, store_from_records

TODAY = datetime(2026, 6, 30, tzinfo=UTC)
FADE = {"tiers": {"long_term": 0.4}}
"""The setting that turns fading on."""
FADING = Policy(**FADE)
POLICY_NAMES = (
    "default",
    "informative",
    "adaptive",
    "recency",
    "file-order",
    "lru",
    "lfu",
    "random",
    "generative-agents",
    "memorybank",
    "crewai",
    "langchain",
    "redis",
    "ttl",
    "claude-code",
    "openclaw",
)
"""Every built-in policy. A test of `compare` holds this list to the product's."""


def days_ago(days):
    return (TODAY - timedelta(days=days)).isoformat()


def memory(id, age=0, **fields):
    return {"id": id, "content": f"Fact {id}", "created_at": days_ago(age), **fields}


def jsonl(records):
    return "".join(json.dumps(record) + "\n" for record in records)


@contextmanager
def on_disk(name, data):
    """Gives the bare name, so that messages name no temporary folder."""
    with TemporaryDirectory() as folder, chdir(folder):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(data.encode() if isinstance(data, str) else data)
        yield name


def store_in(data, name="s", **options):
    """The store in a file of this text or these bytes, with nothing inferred."""
    with on_disk(name, data) as path:
        return load_store(path, options=ReadOptions(infer=False, **options))


def exam_in(data, name="exam", **options):
    with on_disk(name, data) as path:
        return load_exam(path, ReadOptions(**options))


def notice_kinds(result):
    return [notice.kind for notice in result.notices]


def store_of(*records):
    return replace(store_from_records(records, infer=False), name="store.jsonl")


def health_of(plan):
    """The findings on a plan that has no what-ifs."""
    ranking = plan.ranking
    study = Study.open(ranking.store, policy=ranking.policy, cap=plan.cap, as_of=ranking.as_of)
    return study.health().findings


def policy_file(policy):
    return Study.open(store_of(memory("a")), policy=policy).export("policy.toml").decode()


def exam_of(*questions):
    return Exam.model_validate({"question": questions})
