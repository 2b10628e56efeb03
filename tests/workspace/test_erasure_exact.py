"""An erasure takes true quotations and whole users, and nothing else."""

import json
import random
import threading
from datetime import UTC, datetime

import pytest

from back_ends import on_both
from builders import TODAY, memory, store_of
from whyforget import InputError, Study, Workspace

CAR = "Kim has a car"
RECORDS = [("m0", "kim", CAR), ("m1", "kim", "Kim plays the oboe"), ("m0", "lee", "Lee keeps bees")]


def save(*texts, name="s", **others):
    records = [memory(f"m{n}", scope="kim", content=text) for n, text in enumerate(texts)]
    records += [memory("m0", scope=user, content=text) for user, text in others.items()]
    Workspace().import_store(store_of(*records), name, actor="ann")


def erase(id="m0", **how):
    return Workspace().erase("s", id, scope="kim", actor="ann", reason="Asked", **how)


def texts(user="kim"):
    return Workspace().load("s").records.filter(scope=user)["content"].to_list()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("erased", "other", "reads"),
    [
        (CAR, "Kim has a cardiac pacemaker", None),
        (CAR, "Kim has a car-sharing account", None),
        (CAR, "Joakim has a car", None),
        (f"{CAR}.", f"So far: {CAR}; jazz", "So far: [erased]; jazz"),
        (CAR, f"She said that {CAR} and a dog", "She said that [erased] and a dog"),
        ("The dose is 50", "The dose is 50.5 now", None),
        ("Kim aime le caf", "Kim aime le café", None),
        ("Ким любит кот", "Ким любит котлеты", None),
        ("他很喜欢猫", "他很喜欢猫头鹰", None),
        ("他很喜欢猫。", "总结：他很喜欢猫，住在上海", "总结：[erased]，住在上海"),
    ],
)
def test_only_a_true_quotation_goes_now_or_later(erased, other, reads):
    save(erased, other)
    erase()
    assert texts() == [reads or other]
    save(erased, other, f"{other} (again)")
    assert texts() == [reads or other, f"{reads or other} (again)"]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_texts_that_begin_end_or_contain_one_another(seed):
    rng = random.Random(seed)
    letters, space = [("abc", " "), ("жшя", " "), ("猫头鹰", "")][seed % 3]

    def word():
        return "".join(rng.choices(letters, k=rng.randint(3, 5)))

    erased = space.join(word() for _ in range(3))
    sides = [
        (rng.choice(["", word(), f"{word()}; "]), rng.choice([word(), f"; {word()}"])) for _ in range(12)
    ]
    others = [f"{before}{erased}{after}" for before, after in sides]
    is_quoted = [not before[-1:].isalpha() and not after[0].isalpha() for before, after in sides]
    expected = [
        t.replace(erased, "[erased]") if is_so else t for t, is_so in zip(others, is_quoted, strict=True)
    ]
    save(erased, *others)
    shown = erase().stores[0].quoting
    assert [each.after[0] for each in shown] == [text for text in expected if "[erased]" in text]
    assert texts() == expected
    save(erased, *others)
    assert texts() == expected


def test_a_memory_is_left_out_for_good_and_a_new_one_is_not_cut_unseen(cli):
    others = [f"{CAR} loan", f"{CAR} in the garage"]
    save(CAR, *others)
    preview = cli("erase", "s", "m0", "--reason", "7")
    assert (preview.code, "[erased] loan" in preview.out) == (2, True)
    assert cli("erase", "s", "m0", "--reason", "7", "--leave", "m9", "--yes").code == 2
    done = cli("erase", "s", "m0", "--reason", "7", "--leave", "m1", "--yes", "--json")
    assert (done.json["similar"], "loan" in done.out, "garage" in done.out) == (["m1"], False, False)
    save(CAR, *others, f"{CAR} seat")
    assert texts() == [f"{CAR} loan", "[erased] in the garage", f"{CAR} seat"]


@pytest.mark.slow
@on_both
def test_a_user_who_left_is_shown_and_erased_whole(location, cli, dump, tmp_path):
    save("Kim takes quetiapine", CAR, lee="Lee keeps bees")
    save("Kim plays the oboe", name="other")
    Workspace().record("s", "pin", "m1", scope="kim", actor="ann", reason="Her quetiapine run")
    save(lee="Lee keeps bees")
    for command in ("plan", "apply", "health"):
        said = cli(command, "s", "--scope", "kim").err
        assert ("has left" in said, "no user" in said) == (True, False)

    shown = cli("ask", "s", "--scope", "kim", "-o", page := tmp_path / "dossier.html", "--json").json
    assert (shown["held"], shown["lost"]) == (0, 2)
    assert ("quetiapine" in page.read_text(), "bees" in page.read_text()) == (True, False)

    done = cli("erase", "s", "--scope", "kim", "--all", "--reason", "7", "--yes", "--json").json
    assert (done["memories"], done["elsewhere"], "quetiapine" in repr(dump())) == (2, ["other"], False)
    assert cli("ask", "s", "--scope", "kim", "--json").json["erased"] == 2
    assert cli("verify").code == 0
    save("Kim takes quetiapine", CAR, lee="Lee keeps bees")
    assert (texts(), texts("lee"), len(Workspace().load("other"))) == ([], ["Lee keeps bees"], 1)


@pytest.mark.parametrize("more", [["--all"], ["--scope", "kim"], ["m0", "--scope", "kim", "--all"]])
def test_a_whole_user_is_erased_only_when_clearly_meant(cli, more):
    save(CAR)
    assert cli("erase", "s", *more, "--reason", "7", "--yes").code == 2
    assert texts() == [CAR]


def test_a_returning_user_may_use_an_id_again():
    save(CAR, lee="Lee keeps bees")
    erase(None)
    with pytest.raises(InputError, match="already erased"):
        erase(None)
    records = (
        memory("m0", scope="kim", content="Kim cycles", created_at=at.isoformat())
        for at in (TODAY, datetime.now(UTC))
    )
    assert [Workspace().import_store(store_of(each), "s", actor="a").left_out for each in records] == [1, 0]


def test_the_log_loses_quotations_and_then_the_user_while_the_agent_appends(tmp_path):
    def line(user, question):
        return {"time": TODAY.isoformat(), "scope": user, "question": question, "memory_ids": ["m0"]}

    def logged():
        return [json.loads(each) for each in log.read_text().splitlines()]

    store, log = tmp_path / "store.jsonl", tmp_path / "log.jsonl"
    records = [memory(id, scope=user, content=text) for id, user, text in RECORDS]
    store.write_text("\n".join(json.dumps(each, default=str) for each in records))
    lines = [line("kim", f"Is it so that {CAR}?"), line("lee", f"Does it say {CAR}?"), line("kim", "Oboe?")]
    log.write_text("".join(json.dumps(each) + "\n" for each in lines * 500))
    Study.open(store, log=log).save("s", actor="ann")
    erase()
    assert [each["question"] for each in logged()[:3]] == [
        "Is it so that [erased]?",
        lines[1]["question"],
        "Oboe?",
    ]

    def search():
        for _ in range(300):
            with log.open("a") as file:
                file.write(json.dumps(line("lee", "Bees?")) + "\n")

    agent = threading.Thread(target=search)
    agent.start()
    erase(None)
    agent.join()
    assert [each["scope"] for each in logged()] == ["lee"] * 800
