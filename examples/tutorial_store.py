"""Makes the tutorial's LangGraph store and search log in the current folder.

The store is a real one. Its three months of history are invented, and the same on every run.
"""

import json
import random
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

from langgraph.store.sqlite import SqliteStore

STORE, LOG = Path("store.db"), Path("searches.jsonl")
START, DAYS = datetime(2026, 1, 1, 9, tzinfo=UTC), 90
# A fact, the question that finds it, and how often that is asked.
FACTS = [
    ("{name} is allergic to peanuts", "What can I not eat?", 2),
    ("{name} takes the tram to work", "How do I get to work?", 8),
    ("{name}'s cat is called Miso", "What is my cat called?", 6),
    ("{name} plays chess on Fridays", "When is chess?", 4),
    ("{name} drinks oolong tea", "Which tea do I drink?", 4),
    ("{name}'s bicycle is locked at the station", "Where is my bicycle?", 0),
]
GOODS = ["lamp", "kettle", "rug", "scarf", "clock", "vase", "mirror", "blanket"]


def main() -> None:
    if STORE.exists() or LOG.exists():
        sys.exit(f"{STORE} or {LOG} is already here. Run this in an empty folder.")
    chance, searches = random.Random(0), []
    with SqliteStore.from_conn_string(str(STORE)) as store:
        store.setup()
        for name in ("Ana", "Ben", "Cleo"):
            namespace, known = ("memories", name.lower()), list[tuple[str, str, int]]()
            for day in range(DAYS):
                now, key = START + timedelta(days=day), f"m{day:02}"
                if day < len(FACTS) or day % 3 == 0:
                    good = chance.choice(GOODS)
                    order = (f"Order {100 + day} was a {good}", f"Where is my {good}?", 0)
                    text, question, often = FACTS[day] if day < len(FACTS) else order
                    store.put(namespace, key, {"text": text.format(name=name)})
                    store.conn.execute(  # LangGraph dates a memory by the clock
                        "UPDATE store SET created_at = ?1, updated_at = ?1 WHERE prefix = ?2 AND key = ?3",
                        (f"{now:%Y-%m-%d %H:%M:%S}", ".".join(namespace), key),
                    )
                    known.append((key, question, often))
                # People ask about their habits, and about what is new.
                weights = [often + 8 * 0.6**age for age, (_, _, often) in enumerate(reversed(known))]
                key, question, _ = chance.choices(known[::-1], weights)[0]
                time, scope = (now + timedelta(hours=8)).isoformat(), ".".join(namespace)
                searches.append({"time": time, "scope": scope, "question": question, "memory_ids": [key]})
    LOG.write_text("".join(f"{json.dumps(line)}\n" for line in searches), encoding="utf-8")
    print(f"Wrote {STORE} and {LOG}, with {len(searches)} searches.")


if __name__ == "__main__":
    main()
