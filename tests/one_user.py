"""Comparing a user who was read alone with the same user of the whole store."""

from contextlib import contextmanager

import pytest

from whyforget import InputError, Study
from whyforget.sources.files import Files
from whyforget.sources.live import postgres, sqlite

_READERS = (Files, sqlite.SqliteTable, sqlite.LangGraphSqlite, postgres.Postgres, postgres.PostgresTable)


@contextmanager
def never_whole():
    with pytest.MonkeyPatch.context() as patch:
        for source in _READERS:
            patch.setattr(source, "read", lambda *_: pytest.fail("the store was read whole"))
        yield


def answers(study):
    asked = {
        "records": study.native_records,
        "scopes": lambda: list(study.store.scopes.items()),
        "dates": lambda: (study.store.latest, study.replace(as_of="latest-per-scope").ranking.as_of),
        "plan": lambda: study.plan().memories.drop("row").rows(),
        "notices": lambda: sorted(each.message for each in study.notices),
        "verdict": lambda: study.verdict().headline,
        "health": lambda: [each.message for each in study.health().findings],
        "cap": lambda: study.choose_cap().sentence,
        "check": lambda: study.check().sentence,
        "forecast": lambda: repr(study.forecast()),
        "backtest": lambda: study.backtest().misses.rows(),
        "ask": lambda: study.ask("it forgot my allergy to nuts").sentence,
        "drift": lambda: repr(study.drift()),
        "plan file": lambda: study.export("plan.csv"),
    }
    found = {}
    for name, ask in asked.items():
        try:
            found[name] = ask()
        except InputError as error:
            found[name] = str(error)
    return found


def assert_same_alone(store, scope, **how):
    with never_whole():
        alone = answers(Study.open(store, scope=scope, **how))
    whole = answers(Study.open(store, **how).replace(scope=scope))
    for name, answer in whole.items():
        assert alone[name] == answer, name
