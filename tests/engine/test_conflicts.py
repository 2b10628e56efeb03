import pytest

from builders import TODAY, memory, store_of
from whyforget import Study

CASES = {
    "conflict": """
        User's surname is Berg | User's surname is Adeyemi
        Lives in Lisbon | The user now lives in Porto with her partner
        I live in Leeds | Moved to Bristol last month
        Works at Acme | Works as a designer at Globex
        Works as a nurse | Works as a teacher
        Is 34 years old | Is 35 years old
        Phone number is 555-0101 | Phone number is 555-0199
        Favourite colour is green | User's favorite colour is blue
        Ana's manager is Tom | Ana's manager is Rita
        Uses npm for packages | Uses pnpm for packages
        Prefers dark mode | Prefers light mode
        Prefers tea over coffee | Prefers coffee over tea
        Eats meat | Doesn't eat meat
        Is not vegetarian | Is vegetarian
        Drinks coffee every morning | No longer drinks coffee
        Smokes | Quit smoking
        Uses Vim | Switched from Vim to Emacs
        The team tracks bugs in Jira | The team moved bug tracking from Jira to Linear
        The standup is at 9:30 | The standup is at 10:00
        Bins go out on Tuesday | Bins go out on Friday
        Has two children | Has three children
        Loves running | Hates running
        User is a teacher | User is now a nurse
        Job title is analyst | Job title is engineering manager
        Uses an iPhone | Switched to Android from iPhone
        Vive en Madrid | Ahora vive en Sevilla
        Wohnt in Köln | Ist von Köln nach Bonn gezogen
        Mange de la viande | Ne mange pas de viande
        用户住在北京 | 用户搬到了上海
        用户喜欢咖啡 | 用户不再喜欢咖啡
        团队使用微信沟通 | 团队沟通从微信改为飞书
        東京に住んでいる | 大阪に住んでいる
        エディタはVimです | エディタをVimからEmacsに変更した
        会議は月曜日です | 会議は金曜日です
    """,
    "near-duplicate": """
        Plays the cello | Plays the cello in a quartet on Sundays
        Is allergic to peanuts | Has a peanut allergy
        Loves hiking in the mountains | The user enjoys hiking in mountains
        Lives in Lisbon | Lives in Lisbon, Portugal
        Never deploy on Fridays | Never deploy on Fridays, since nobody is on call
        用户喜欢喝绿茶 | 用户喜欢喝绿茶，每天两杯
    """,
    None: """
        Likes tea | Likes jazz
        Likes tea | Doesn't like jazz
        Likes coffee | Does not like coffee after dinner
        Ana lives in Lisbon | Bo lives in Porto
        Lives in Lisbon | User's sister lives in Porto
        Lives in Lisbon | User's sister lives in Lisbon
        Lives in Lisbon | Lives in a small flat
        Lives in Lisbon | Lived in Porto
        Lives in Lisbon | Wants to live in Porto
        Ana eats meat | Bo does not eat meat
        Ran 5 km on Monday | Ran 8 km on Monday
        Visited Rome in 2019 | Visited Rome in 2022
        Order 1001 is delayed | Order 1002 is delayed
        Opens at 9 on Monday | Opens at 10 on Sunday
        Her manager is kind | Her manager is Rita
        Finds ramen too heavy for a Monday | Finds ramen too heavy for a Friday
        Works at Acme | Works at night
        Uses Python | Uses Docker
        Uses Emacs | Switched from Vim to Emacs
        Loves the museums of Paris | Moved from Paris to Lyon
        Ana owes Bo | Bo owes Ana
        Is allergic to peanuts | Is allergic to shellfish
        Favourite colour is green | Favourite food is ramen
        用户喜欢茶 | 用户喜欢爵士乐
        猫が好きです | 犬が好きです
    """,
}


def found(store, cap=20):
    findings = Study.open(store, as_of=TODAY, cap=cap).health().findings
    return [each for each in findings if each.kind in ("conflict", "near-duplicate", "duplicate")]


@pytest.mark.parametrize("kind", CASES)
def test_pairs_of_each_kind(kind):
    pairs = [line.strip() for line in CASES[kind].strip().splitlines()]
    store = store_of(
        *(
            memory(id, age, content=text, scope=pair)
            for pair in pairs
            for id, age, text in zip(("old", "new"), (9, 1), pair.split(" | "), strict=True)
        )
    )
    got = {each.scope: (each.kind, each.ids) for each in found(store)}
    assert [pair for pair in pairs if got.get(pair) != (kind and (kind, ("new", "old")))] == []


def test_the_worst_conflict_is_first_and_says_why():
    store = store_of(
        memory("a", 9, content="Lives in Oslo", pinned=True),
        memory("b", 5, content="Lives in Bergen"),
        memory("c", 3, content="Bins go out on Monday"),
        memory("d", 1, content="Bins go out on Friday"),
    )
    worst, other = found(store, cap=1)
    assert (worst.ids, worst.rows, worst.sure) == (("b", "a"), (1, 0), True)
    assert "The cap keeps the old and evicts the new" in worst.message
    assert (other.sure, "possibly" in other.message) == (False, True)


def test_a_log_of_numbers_is_no_conflict():
    assert found(store_of(*(memory(f"m{n}", n, content=f"Weight is {70 + n} kg") for n in range(6)))) == []


def test_notes_are_compared_only_under_one_heading_of_one_file(tmp_path):
    (tmp_path / "ana.md").write_text(
        "# Work\n- Uses tabs\n- Starts early\n- Starts early\n# Home\n- Uses tabs\n"
    )
    (tmp_path / "bo.md").write_text("# Work\n- Uses tabs\n")
    (finding,) = found(tmp_path)
    assert "“Starts early” is stored 2 times" in finding.message


SECOND_VALUES = [
    ("Has a dog named Rex", "Has a dog named Bella", []),
    ("Has a boat called Gull", "Has a boat called Tern", []),
    ("Her daughter's name is Ana", "Her daughter's name is Mia", []),
    ("Her daughter is 5 years old", "Her daughter is 9 years old", []),
    ("Has a 5-year-old son", "Has a 9-year-old son", []),
    ("Likes tea", "Likes tea, no longer drinks coffee", []),
    ("Her son lives in Porto", "Her son lives in Rome", [False]),
    ("Has a meeting at 3", "Has a meeting at 5", [False]),
    ("Has one dog", "Has two dogs", [True]),
    ("Enjoys running before work", "No longer enjoys running before work and swims instead", [True]),
    ("Enjoys running", "Swims daily and no longer enjoys running", [True]),
    ("# Setup\n- The database port is 5432", "# Notes\n- The database runs on port 5433", [False]),
    ("# Staging\n- The database port is 5432", "# Production\n- The database port is 5433", []),
    ("# Shop\n- Port: 5432", "# Blog\n- Port: 5433", []),
]


def test_a_conflict_is_sure_only_where_there_cannot_be_two(tmp_path):
    for number, (*texts, _) in enumerate(SECOND_VALUES):
        lines = [text if text.startswith("#") else f"- {text}" for text in texts]
        (tmp_path / f"notes{number}.md").write_text("\n".join(lines) + "\n")
    study = Study.open(tmp_path, cap=99)
    sure = {}
    for each in study.health().findings:
        if each.kind == "conflict":
            sure.setdefault(study.store.records["content"][each.rows[0]], []).append(each.sure)
    assert sure == {newer.split("\n- ")[-1]: wanted for _, newer, wanted in SECOND_VALUES if wanted}
