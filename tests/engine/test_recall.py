import random

import bm25s
import numpy as np
import pytest

from builders import memory, store_of
from whyforget import Searcher, cut, rank

WORDS = ["cat", "dog", "fish", "milk", "desk", "train"]


def relevance(texts, question):
    plan = cut(rank(store_of(*(memory(str(n), content=text) for n, text in enumerate(texts)))), len(texts))
    hits = dict(Searcher(plan.ranking).recall(plan, question, limit=len(texts))["id", "relevance"].rows())
    return np.array([hits.get(str(n), 0) for n in range(len(texts))])


@pytest.mark.parametrize("seed", range(3))
def test_relevance_is_proportional_to_lucene_bm25(seed):
    rng = random.Random(seed)
    texts = [rng.choices(WORDS, k=rng.randint(1, 9)) for _ in range(30)]
    asked = rng.sample(WORDS, 3)
    peer = bm25s.BM25(method="lucene", k1=1.2, b=0.75)
    peer.index(texts, show_progress=False)
    theirs = peer.get_scores(asked)
    ours = relevance([" ".join(text) for text in texts], " ".join(asked))
    assert ours / ours.max() == pytest.approx(theirs / theirs.max(), abs=1e-5)
    assert ours.max() <= 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("question", "hits"), [("working", [0]), ("CAFE", [1]), ("what is the", []), ("", []), ("ถั่ว", [])]
)
def test_words_match_by_their_stems_and_a_shared_thai_letter_is_no_match(question, hits):
    assert relevance(["She works late", "The café", "ฉันดื่มกาแฟทุกเช้า"], question).nonzero()[0].tolist() == hits


@pytest.mark.slow
@pytest.mark.parametrize(
    ("question", "best"),
    [("花生", 0), ("猫", 1), ("コーヒー", 2), ("ｺｰﾋｰ", 2), ("東京", 3), ("กาแฟ", 4), ("ถั่ว", 5)],
)
def test_words_are_found_in_scripts_without_spaces(question, best):
    texts = "她对花生过敏 他养了一只猫 毎朝コーヒーを飲む 東京に住んでいます ฉันดื่มกาแฟทุกเช้า เขาแพ้ถั่วลิสง"
    found = relevance(texts.split(), question)
    assert found[best] > 2 * np.delete(found, best).max()
