"""Small stores and exams, written in a line or two."""

import json
from datetime import UTC, datetime, timedelta

from whyforget import Exam, File, Policy
from whyforget.read.registry import read_store

TODAY = datetime(2026, 6, 30, tzinfo=UTC)
FADE = {"tiers": {"long_term": 0.4}}
"""The setting that turns fading on."""
FADING = Policy(**FADE)


def days_ago(days):
    return (TODAY - timedelta(days=days)).isoformat()


def memory(id, age=0, **fields):
    return {"id": id, "content": f"Fact {id}", "created_at": days_ago(age), **fields}


def jsonl(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def store_of(*records):
    return read_store(File("store.jsonl", jsonl(records).encode()))


def exam_of(*questions):
    return Exam.model_validate({"question": questions})
