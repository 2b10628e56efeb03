"""Invented wordings: what counts as a chat, and standing facts against small talk."""

import pytest

from builders import TODAY, memory, store_of
from whyforget import rank

NOTED_FACTS = [
    "Priya does not eat meat",
    "The user never drinks alcohol",
    "Is allergic to penicillin",
    "Priya's son has asthma",
    "User can't climb stairs",
    "Prefers aisle seats",
    "Priya is a nurse",
    "Priya takes insulin with meals",
    "Doesn’t drive",
    "Priya has two cats",
    "User works night shifts",
    "Priya is left-handed",
]
NOTED_TALK = [
    "Priya said hello and asked how things were going",
    "Priya thanked the assistant for the help on Tuesday",
    "User mentioned it was raining in Leeds this morning",
    "Priya joked about Mondays",
    "Priya is feeling a bit tired today",
    "Priya wished everyone a nice weekend",
    "User said the answer was great",
    "Priya chatted about the weather",
    "Priya said she would be back in a minute",
    "User thinks that sounds fine",
]
SAID_FACTS = [
    "I don't eat meat.",
    "By the way, I'm allergic to sesame.",
    "My daughter is deaf.",
    "I never fly.",
    "We live in a flat with no lift.",
    "I take warfarin.",
    "I'm a teacher.",
    "Thanks! Just so you know, I can't have dairy.",
]
SAID_TALK = [
    "Hi there! How are you?",
    "I'm doing well, thanks for asking!",
    "Lovely weather this Saturday, isn't it?",
    "Haha, I know what you mean.",
    "I can't wait!",
    "Is there anything else I can help with?",
    "I don't know, maybe.",
    "Sure, sounds good.",
    "Have a great evening!",
    "Okay, see you tomorrow.",
]


def stored(texts):
    return store_of(*(memory(f"m{n}", 1, content=text) for n, text in enumerate(texts)))


def bases(texts):
    return set(rank(stored(texts), "informative").memories["term.base"])


@pytest.fixture(scope="module")
def base_of_notes():
    return bases(["Priya is a nurse"])


@pytest.mark.parametrize(("facts", "talk"), [(NOTED_FACTS, NOTED_TALK), (SAID_FACTS, SAID_TALK)])
def test_standing_facts_outrank_small_talk(facts, talk):
    mixed = [text for pair in zip(talk, facts, strict=False) for text in pair]
    store = stored(dict.fromkeys([*mixed, *facts, *talk]))
    best = rank(store, "informative", as_of=TODAY).live()["content"].head(len(facts))
    assert set(best) == set(facts)


@pytest.mark.parametrize(
    ("texts", "is_chat"),
    [
        (SAID_TALK + SAID_FACTS, True),
        ([f"{('user', 'assistant')[n % 2]}: {text}" for n, text in enumerate(SAID_TALK)], True),
        (["How do I undo a commit?", "Use git revert.", "And if it was pushed?", "The same works."], True),
        (["Ana: ¿Qué tal?", "Bo: Muy bien.", "Ana: ¿Y el perro?"], True),
        (NOTED_FACTS + NOTED_TALK, False),
        (["You prefer tea.", "Your sister lives in Oslo.", "You moved in May."], False),
        (["I prefer tea.", "My sister lives in Oslo.", "I moved in May."], False),
        (
            ["When I ask you to commit, run the tests.", "You must not push.", "No tabs.", "Ask me first."],
            False,
        ),
        (["Did you run the tests?", "Is the changelog current?", "You must sign commits."], False),
        (["Style: use tabs", "Tests: run make test", "Deploy: never on Fridays"], False),
    ],
)
def test_a_chat_is_told_from_notes_and_instructions(texts, is_chat, base_of_notes):
    # Each kind has its own weights, and so its own base.
    assert (bases(texts) == base_of_notes) != is_chat
