"""The tutorial's loop, left running for a week on a real agent's store."""

import json
import re
from collections import Counter, defaultdict
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

import live_vectors as vectors
import whyforget
from live_sql import LangGraphSqlite
from whyforget import Study, Workspace
from whyforget_watch import watch

pytestmark = pytest.mark.slow

START, WATCHED_DAYS, NIGHTS = datetime(2026, 1, 1, 9, tzinfo=UTC), 49, 7


class LangGraphAgent:
    def __init__(self, folder):
        self.live, self.size = LangGraphSqlite(folder / "store.db", []), 0
        self.name = self.live.name

    @contextmanager
    def running(self, log):
        with self.live.agent() as self.raw:
            self.store = watch(self.raw, log=log)
            yield

    def remember(self, user, text, at):
        self.size += 1
        self.store.put((user,), f"m{self.size}", {"text": text})
        stamp = "update store set created_at = ?1, updated_at = ?1 where key = ?2"
        self.raw.conn.execute(stamp, (f"{at:%Y-%m-%d %H:%M:%S}", f"m{self.size}"))

    def search(self, user, question):
        return [hit.key for hit in self.store.search((user,), query=question, limit=5)]


class Mem0Agent:
    def __init__(self, folder):
        self.name = folder / "mem0"

    @contextmanager
    def running(self, log):
        with vectors.open_mem0(self.name) as self.raw:
            self.store = watch(self.raw, log=log)
            yield

    def remember(self, user, text, at):
        (added,) = self.store.add(text, user_id=user, infer=False)["results"]
        dates = dict.fromkeys(("created_at", "updated_at"), at.isoformat())
        self.raw.vector_store.client.set_payload(self.raw.collection_name, dates, [added["id"]])

    def search(self, user, question):
        found = self.store.search(question, filters={"user_id": user}, top_k=5, threshold=0)
        return [hit["id"] for hit in found["results"]]


def by_day(rows):
    """Each user's rows, spread evenly over the days."""
    users, days = defaultdict(list), defaultdict(list)
    for user, text in rows:
        users[user].append(text)
    for user, texts in users.items():
        for number, text in enumerate(texts):
            days[number * (WATCHED_DAYS + NIGHTS) // len(texts)].append((user, text))
    return days


@pytest.mark.parametrize("agent", [LangGraphAgent, Mem0Agent])
def test_no_night_of_locomo_is_stopped(agent, locomo, tmp_path, cli):
    source, agent, log = whyforget.load_store(locomo), agent(tmp_path), tmp_path / "searches.jsonl"
    # Those who speak most of diets and allergies, each mention of which once stopped a pass.
    mentions = pl.col("content").str.contains("(?i)vegan|allerg|gluten|lactose")
    users = [user for user, _ in Counter(source.records.filter(mentions)["scope"]).most_common(2)]
    turns = source.records.filter(mentions | (pl.int_range(pl.len()) % 3 == 0))  # a third of the rest
    said = by_day(row for row in turns["scope", "content"].rows() if row[0] in users)
    asked = by_day((each.scope, each.text) for each in source.exam.questions[::2] if each.scope in users)
    for day in range(WATCHED_DAYS):  # weekly at first, since each night replays every day that has a search
        if day % 7 < 6:
            asked[day + 1] += asked.pop(day, [])
    hidden, nights = set(), []
    for days in [range(WATCHED_DAYS), *([day] for day in range(WATCHED_DAYS, WATCHED_DAYS + NIGHTS))]:
        with agent.running(log):
            for day in days:
                at = START + timedelta(days=day)
                for user, text in said[day]:
                    agent.remember(user, text, at)
                for user, question in asked[day]:
                    assert not hidden & set(agent.search(user, question))
                later = (at + timedelta(hours=8)).isoformat()
                log.write_text(re.sub(r'"time": ?"[^"]*Z"', f'"time": "{later}"', log.read_text()))
        first = []
        if not nights:
            first = [
                agent.name,
                "--log",
                log,
                "--cap",
                cli("sweep", agent.name, "--log", log, "--json").json["cap"],
            ]
        night = cli("sync", *first, "--name", "bot", "--yes", "--json")
        assert (night.code, night.json["written"]) == (0, True), night.out
        hidden |= {each["id"] for each in night.json["hidden"]}
        hidden -= {each["id"] for each in night.json["restored"]}
        nights.append(night.json)
    plan = json.loads(Study.open(agent.name).export("plan.json"))["demote"]
    assert hidden == {each["id"] for each in plan if not each["held"]} != set()
    if isinstance(agent, LangGraphAgent):  # mem0's hits differ, and leave nothing to hold
        assert any(night["held"] for night in nights)
    assert Workspace().verify().ok
