"""For the tests of `watch`. Memory m00 is nearest to the question, m01 next, and so on."""

import json
import math
import os
import re

os.environ.update(MEM0_TELEMETRY="False", ANONYMIZED_TELEMETRY="False")

NAMES = [f"m{n:02}" for n in range(70)]
MARK = {"whyforget": "hidden"}
ANA = ("memories", "ana")
embedded = []


def embed(texts):
    embedded.extend(texts)
    angles = [int(found[-1]) / 60 if (found := re.findall(r"\d+", text)) else -0.1 for text in texts]
    return [[math.cos(angle), math.sin(angle)] for angle in angles]


INDEX = {"dims": 2, "embed": embed, "fields": ["text"]}


def lines(log):
    return [json.loads(line) for line in log.read_text().splitlines()]


def logged(log):
    return [(line["scope"], line["memory_ids"], line["hidden_ids"]) for line in lines(log)]


def keys(items):
    return [item.key for item in items]
