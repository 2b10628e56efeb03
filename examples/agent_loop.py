"""An agent's memory on a LangGraph store, forgetting by the policy file chosen in the dashboard."""

from datetime import datetime
from typing import Any
from uuid import uuid4

from langgraph.store.base import BaseStore

import whyforget


class Memory:
    def __init__(self, store: BaseStore, user: str, policy_file: str) -> None:
        self.store, self.user, self.namespace = store, user, ("memories", user)
        self.policy = whyforget.load_policy(policy_file)

    def records(self) -> list[dict[str, Any]]:
        """Native records. Save them as JSON to open them in the dashboard."""
        items = self.store.search(self.namespace, limit=1_000_000)
        records = [{**item.value, "id": item.key, "scope": self.user} for item in items]
        return sorted(records, key=lambda record: (record["created_at"], record["id"]))

    def plan(self, now: datetime) -> whyforget.Plan:
        return whyforget.cut(
            whyforget.rank(whyforget.store_from_records(self.records()), self.policy, as_of=now)
        )

    def update(self, id: str, **fields: Any) -> None:
        item = self.store.get(self.namespace, id)
        self.store.put(self.namespace, id, {**(item.value if item else {}), **fields})

    def turn(self, question: str, facts: list[str], now: datetime, *, confident: bool = False) -> list[str]:
        """Give the memories for this turn's prompt, and learn the facts that the user stated."""
        recalled = []
        if not confident and self.records():
            plan = self.plan(now)
            recalled = whyforget.Searcher(plan.ranking).recall(plan, question).to_dicts()
        uses = {record["id"]: record["access_count"] for record in self.records()}
        for hit in recalled:  # only what reaches the prompt counts as used
            self.update(hit["id"], access_count=uses[hit["id"]] + 1, last_used_at=now.isoformat())
        for fact in facts:
            if self.records() and (known := whyforget.find_restated(self.plan(now).ranking, fact)):
                self.update(known, confirmed_at=now.isoformat())  # restarts its clock
            else:
                self.update(uuid4().hex, content=fact, created_at=now.isoformat(), access_count=0)
        if self.records():  # enforce the cap: memories change tier, and none is deleted
            for id, tier in self.plan(now).memories.select("id", "tier").iter_rows():
                self.update(id, tier=tier)
        return [hit["content"] for hit in recalled]
