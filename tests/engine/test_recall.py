import random

import bm25s
import polars as pl
import pytest

from builders import memory, store_of
from whyforget import Searcher, cut, rank
from whyforget.recall.lexical import LexicalIndex
from whyforget.recall.search import hits_at
from whyforget_dashboard.frames import weight_frames

WORDS = ["cat", "dog", "fish", "milk", "desk", "train"]


@pytest.mark.parametrize("seed", range(5))
def test_relevance_is_proportional_to_lucene_bm25(seed):
    rng = random.Random(seed)
    texts = [rng.choices(WORDS, k=rng.randint(1, 9)) for _ in range(30)]
    asked = rng.sample(WORDS, 3)
    peer = bm25s.BM25(method="lucene", k1=1.2, b=0.75)
    peer.index(texts, show_progress=False)
    theirs = peer.get_scores(asked)
    ours = LexicalIndex(pl.Series([" ".join(text) for text in texts])).relevance(" ".join(asked))
    assert ours / ours.max() == pytest.approx(theirs / theirs.max(), abs=1e-5)
    assert ours.max() <= 1


@pytest.mark.parametrize(
    ("question", "hits"), [("working", [0]), ("CAFE", [1]), ("花生", [2]), ("what is the", []), ("", [])]
)
def test_words(question, hits):
    index = LexicalIndex(pl.Series(["She works late", "The café", "她对花生过敏"]))
    assert index.relevance(question).nonzero()[0].tolist() == hits


@pytest.mark.parametrize("seed", range(4))
def test_weight_frames_agree_with_recall(seed):
    rng = random.Random(seed)
    records = [
        memory(f"m{n}", rng.choice([0, 99]), content=" ".join(rng.sample(WORDS, 2))) for n in range(14)
    ]
    plan = cut(rank(store_of(*records)), 11)
    searcher = Searcher(plan.ranking)
    frames = weight_frames(searcher, plan, "cat milk", rng.sample(range(14), 3))
    candidates = searcher.candidates(plan, "cat milk")
    assert sum(one.needed for one in frames.followed) == 3
    for step, weight in enumerate(frames.weights):
        hits = hits_at(candidates, weight, candidates.height)
        places = {id: place for place, id in enumerate(hits["id"], start=1)}
        assert set(hits["id"][:3]) <= {one.id for one in frames.followed}
        assert [one.places[step] for one in frames.followed] == [
            places.get(one.id) for one in frames.followed
        ]
