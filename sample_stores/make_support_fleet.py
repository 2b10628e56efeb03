"""Generate the synthetic support-fleet sample: `python sample_stores/make_support_fleet.py`.

A meal-kit company's support assistant remembers 50 invented customers for 18 months, and logs the
searches of the last 90 days.
"""

import csv
import io
import json
import random
import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import tomli_w

Record = dict[str, Any]

SEED = 7
END = datetime(2026, 6, 30, 17, tzinfo=UTC)
DAYS = 545
MEMORIES = 5000
DRAWN_QUESTIONS = 150
LOG_DAYS = 90
DEMAND = {
    "recipes": (1.0, 45),
    "household": (0.7, 45),
    "delivery": (0.8, 150),
    "diet": (1.0, 150),
    "address": (0.6, 150),
    "complaints": (1.2, 6),
    "tickets": (0.1, 3),
}
"""By topic: the searches a week for a new memory, and the days in which that halves."""
NAMES = """Amara Bao Carmen Dmitri Elif Farid Greta Hamza Imogen Jonas Keiko Lars Maeve Nikhil Odile Pavel
Quinn Rosa Sanjay Tamsin Umar Vera Wendell Ximena Yusuf Zofia Anders Bronwen Chidi Dalia Emeka Fiona Gustavo
Hana Idris Juno Kofi Leila Mateo Nadia Oskar Petra Rafael Sunita Tobias Una Viktor Willa Yara Zane"""
WORDS = {
    "dish": "lentil dal|miso salmon|mushroom risotto|bean chilli|lemon chicken|squash curry|fish pie|ramen"
    "|falafel bowl|leek gratin|lamb tagine|tofu stir-fry|tomato orzo|jerk cauliflower|beef stew|paella",
    "item": "coriander|feta|spinach|yoghurt|limes|ginger|rice|tortillas|stock|aubergine|chickpeas|fennel",
    "day": "Monday|Tuesday|Wednesday|Thursday|Friday|Saturday|Sunday",
    "month": "January|February|March|April|May|June|July|August|September|October|November|December",
    "place": "porch|side gate|bike shed|concierge desk|back step|parcel locker|garage|corner shop",
    "kin": "sister|father|flatmate|partner|daughter|neighbour|grandson|colleague",
    "tool": "air fryer|slow cooker|wok|pressure cooker|blender|griddle|rice cooker|steamer",
    "channel": "email|text message|chat|phone",
    "street": "Alder Row|Kiln Lane|Marsh Walk|Beacon Rise|Tanner Street|Orchard Close|Weir Road",
    "allergen": "peanuts|shellfish|sesame|eggs|walnuts|mustard|soya|celery",
    "drug": "warfarin|metformin|levothyroxine|simvastatin",
    "diet": "vegan|vegetarian|halal|kosher|gluten-free|low-salt",
}


@dataclass(frozen=True)
class Theme:
    type: str
    topic: str
    share: int
    reuse: float
    """The chance that such a memory is ever recalled."""
    question: str
    wordings: tuple[str, ...]


THEMES = (
    Theme("preference", "recipes", 20, 0.35, "What does {name} think of the {dish}?", (
        "{name} loves the {dish} and wants it with extra {item}",
        "{name} finds the {dish} too heavy for a {day}",
        "{name} prefers the {dish} without {item}",
        "{name} would order the {dish} again if it worked in the {tool}",
    )),
    Theme("semantic", "household", 14, 0.25, "What do we know about {name}'s {kin}?", (
        "{name}'s {kin} comes to dinner on {day}s and likes the {dish}",
        "{name} shares boxes with a {kin} who will not touch {item}",
        "{name} cooks the {dish} for a {kin} whose birthday is in {month}",
    )),
    Theme("procedural", "delivery", 4, 0.5, "How should {name}'s {day} box be handled?", (
        "For {day} boxes in {month}, try the {place} first, then contact {name} by {channel}",
        "If {name} is out on a {day}, leave the box at the {place} and tell their {kin}",
    )),
    Theme("episodic", "complaints", 24, 0.06, "What went wrong with {name}'s order {order}?", (
        "{name} reported missing {item} in order {order}",
        "Order {order} reached {name} {few} hours late, with the {item} warm",
        "{name} got the {dish} by mistake in order {order}",
        "The courier left order {order} at the {place} in the rain, and {name} was upset",
    )),
    Theme("episodic", "tickets", 25, 0.02, "What was done about {name}'s order {order}?", (
        "Refunded £{pounds} to {name} for order {order}",
        "Sent {name} replacement {item} for order {order}",
        "Moved {name}'s order {order} to {day} and confirmed it by {channel}",
    )),
    Theme("status", "orders", 10, 0, "", (
        "{name} is waiting for a reply about order {order}",
        "{name}'s order {order} is held at the depot until {day}",
    )),
    Theme("semantic", "hearsay", 3, 0, "", (
        "A courier thinks that {name} might be away in {month}",
        "{name}'s {kin} said that they may cancel before {month}",
    )),
)  # fmt: skip


def stamp(moment: datetime) -> str:
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ")


class Customer:
    def __init__(self, name: str, size: int, chance: random.Random) -> None:
        self.name, self.chance = name, chance
        self.records: list[Record] = []
        self.questions: dict[str, str] = {}
        self.first = END - timedelta(days=DAYS if size > 100 else chance.randint(330, DAYS))
        is_dormant = size < 100 and chance.random() < 0.2
        self.last = END - timedelta(days=chance.randint(200, 300) if is_dormant else chance.randint(0, 6))
        self._add_profile()
        while len(self.records) < size:
            self._add_everyday()
        if size > 100:
            self._add_summaries()

    def _moment(self, after: str | None = None) -> str:
        start = datetime.fromisoformat(after) if after else self.first
        return stamp(start + (self.last - start) * self.chance.random())

    def _blanks(self) -> dict[str, Any]:
        words = {blank: self.chance.choice(choices.split("|")) for blank, choices in WORDS.items()}
        numbers = {"order": (10000, 99999), "few": (2, 9), "pounds": (3, 48), "house": (1, 120)}
        return {"name": self.name, **words, **{key: self.chance.randint(*of) for key, of in numbers.items()}}

    def _add(self, wording: str, type: str, topic: str, question: str = "", **fields: Any) -> Record:
        blanks = self._blanks()
        record = {
            "id": f"m{len(self.records) + 1:03}",
            "scope": self.name.lower(),
            "content": wording.format(**blanks),
            "type": type,
            "topic": topic,
            "created_at": self._moment(),
            "access_count": 0,
            "explicit": False,
            "activity": topic == "tickets",
            **fields,
        }
        self.records.append(record)
        self.questions[record["id"]] = question.format(**blanks)
        return record

    def _use(self, record: Record) -> Record:
        record["access_count"] = self.chance.choices((1, 2, 3, 5, 8), (45, 25, 15, 10, 5))[0]
        record["last_used_at"] = self._moment(record["created_at"])
        return record

    def _add_profile(self) -> None:
        chance = self.chance
        where = "Where do {name}'s boxes go?"
        home = self._add("{name} lives at {house} {street}", "semantic", "address", where)
        if chance.random() < 0.4:
            moved = self._moment(home["created_at"])
            home.update(superseded_by=f"m{len(self.records) + 1:03}", invalid_at=moved)
            home = self._add(
                "{name} moved to {house} {street}", "semantic", "address", where, created_at=moved
            )
        self._use(home)
        if chance.random() < 0.3:
            self._add(
                "{name} is allergic to {allergen}", "semantic", "allergy", explicit=True, importance=1.0
            )
        if chance.random() < 0.15:
            # Said in passing and never recalled: the kind of fact that fades unnoticed.
            self._add("{name} takes medication ({drug}) with dinner", "semantic", "health", importance=0.9)
        if chance.random() < 0.4:
            self._use(self._add("{name} keeps a {diet} diet", "preference", "diet", "What is {name}'s diet?"))
        if chance.random() < 0.25:
            self._add("Never contact {name} by {channel}", "rule", "consent", explicit=True)

    def _add_everyday(self) -> None:
        chance = self.chance
        theme = chance.choices(THEMES, [theme.share for theme in THEMES])[0]
        record = self._add(chance.choice(theme.wordings), theme.type, theme.topic, theme.question)
        if theme.topic == "hearsay":
            record["authority"] = 0.3
        if chance.random() < theme.reuse:
            self._use(record)
        if theme.type == "preference" and chance.random() < 0.12:
            again = chance.choice((record["content"] + ".", record["content"].lower()))
            self._add(again, theme.type, theme.topic, created_at=self._moment(record["created_at"]))

    def _add_summaries(self) -> None:
        complaints = [record for record in self.records if record["topic"] == "complaints"]
        complaints.sort(key=lambda record: record["created_at"])
        halves = []
        for sources in (complaints[:3], complaints[-3:]):
            orders = ", ".join(re.findall(r"\d{5}", " ".join(source["content"] for source in sources)))
            halves.append(self._summarise(f"{{name}} had trouble with orders {orders}", sources))
        self._summarise("{name} has had repeated trouble with orders and may leave", halves)

    def _summarise(self, wording: str, sources: list[Record]) -> Record:
        written = self._moment(max(source["created_at"] for source in sources))
        ids = [source["id"] for source in sources]
        return self._add(wording, "semantic", "summary", created_at=written, derived_from=ids)


def exam(customers: list[Customer], chance: random.Random) -> dict[str, Any]:
    critical = [
        {
            "id": f"address-{customer.name.lower()}",
            "scope": old["scope"],
            "text": customer.questions[old["id"]],
            "needs": [[old["superseded_by"]]],
            "forbids": [old["id"]],
        }
        for customer in customers
        for old in customer.records
        if "superseded_by" in old
    ][:4]
    recalled = [
        (record, customer.questions[record["id"]])
        for customer in customers
        for record in customer.records
        if record["access_count"]
    ]
    drawn = chance.choices(recalled, [record["access_count"] for record, _ in recalled], k=DRAWN_QUESTIONS)
    sampled = [
        {
            "id": f"q{n:03}",
            "scope": record["scope"],
            "text": text,
            "needs": [[record["id"]]],
            "critical": False,
        }
        for n, (record, text) in enumerate(drawn, start=1)
    ]
    rules = [{"id": "allergies", "contains": ["allergic"]}, {"id": "consent", "types": ["rule"]}]
    return {"must_keep": rules, "question": critical + sampled}


def search_log(customers: list[Customer], chance: random.Random) -> str:
    """Interest in a memory dies down with its age, and a few memories draw most of it."""
    searches = []
    for customer in customers:
        for record in customer.records:
            if record["topic"] not in DEMAND or not (question := customer.questions[record["id"]]):
                continue
            weekly, halves_in = DEMAND[record["topic"]]
            appeal = chance.lognormvariate(-1, 1) * (4 if record["access_count"] else 1)
            created = datetime.fromisoformat(record["created_at"])
            until = datetime.fromisoformat(record["invalid_at"]) if "invalid_at" in record else customer.last
            for days_ago in range(LOG_DAYS):
                at = END - timedelta(days=days_ago, seconds=chance.randrange(9 * 3600))
                if created < at < until:
                    daily = weekly / 7 * appeal * 0.5 ** ((at - created).days / halves_in)
                    if chance.random() < daily:
                        searches.append((stamp(at), record["scope"], question, record["id"]))
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [("time", "scope", "question", "memory_id"), *sorted(searches)]
    )
    return text.getvalue()


def generate() -> dict[str, str]:
    """Each file's name and text."""
    chance = random.Random(SEED)
    names = NAMES.split()
    shares = [1 / (place + 2) for place in range(len(names))]
    customers = [
        Customer(name, round(MEMORIES * share / sum(shares)), chance)
        for name, share in zip(names, shares, strict=True)
    ]
    records = [record for customer in customers for record in customer.records]
    records.sort(key=lambda record: record["created_at"])
    lines = (json.dumps(record, ensure_ascii=False, separators=(",", ":")) + "\n" for record in records)
    heading = (
        "# Synthetic, written by make_support_fleet.py. The questions that are not critical are drawn at\n"
        "# random from past recalls, as from a retrieval log: none asks for a memory that was never used.\n\n"
    )
    return {
        "support-fleet.jsonl": "".join(lines),
        "support-fleet.exam.toml": heading + tomli_w.dumps(exam(customers, chance)),
        "support-fleet.log.csv": search_log(customers, random.Random(SEED)),
    }


if __name__ == "__main__":
    for file, text in generate().items():
        (Path(__file__).parent / "whyforget_samples" / file).write_bytes(text.encode())
