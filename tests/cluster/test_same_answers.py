"""Real worker processes answer exactly as one process does."""

import os
import random

import pytest

from builders import POLICY_NAMES
from fleets import answers, draw_records, spread, write_exam, write_log, write_parts
from whyforget import Policy, ReadOptions, Study

# Workers run every policy by the same code, so a few serve. WHYFORGET_TEST_SEEDS=16 tries them all.
POLICIES = list(
    dict.fromkeys(["default", "informative", "random", "file-order", "generative-agents", *POLICY_NAMES])
)


@pytest.mark.parametrize("seed", range(int(os.environ.get("WHYFORGET_TEST_SEEDS", 6))))
def test_an_untidy_fleet_gets_the_same_answers(seed, workers, tmp_path):
    draw = random.Random(seed)
    records = draw_records(draw, draw.randint(40, 90))
    options = ReadOptions(skip_bad_rows=draw.random() < 0.4, infer=draw.random() < 0.8)
    parts = write_parts(draw, tmp_path / "parts", records, faulty=options.skip_bad_rows)
    unit, cap = draw.choice([("memories", 2), ("memories", 9), ("memories", 60), ("tokens", 70)])
    policy = Policy(name=POLICIES[seed % len(POLICIES)], cap=cap, unit=unit, grace_days=draw.choice([0, 30]))
    asked = {
        "policy": policy.with_fading(True),
        "options": options,
        "exam": write_exam(draw, tmp_path / "exam.toml", records) if draw.random() < 0.8 else None,
        "log": write_log(draw, tmp_path / "log.jsonl", records) if draw.random() < 0.4 else None,
        "as_of": draw.choice([None, None, "latest-per-scope", "2025-03-15"]),
        "scope": records[0]["scope"] if draw.random() < 0.15 else None,
    }
    target = draw.choice([0.3, 0.9])
    alone = answers(Study.open(str(parts), **asked).replace(target=target))
    shared = answers(spread(workers, parts, piece_bytes=4_000, target=target, **asked))
    assert shared.keys() == alone.keys()
    for name in alone:
        assert shared[name] == alone[name], name
