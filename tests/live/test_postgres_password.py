import uuid

import pytest
import sqlalchemy as sa

from live_sql import LangGraphPostgres, postgres_database
from whyforget import InputError, Study, Workspace, load_store

SECRET = "tiger5ecret"


@pytest.fixture(scope="module")
def login():
    """The user, and the host and database, of a role whose password is SECRET and that may only read."""
    with postgres_database() as url:
        made, role, parts = LangGraphPostgres(url), f"reader_{uuid.uuid4().hex}", sa.make_url(url)
        made.sql(
            f"create role {role} login password '{SECRET}'; grant select on store, store_migrations to {role}"
        )
        yield role, f"{parts.host}:{parts.port}/{parts.database}"
        made.sql(f"drop owned by {role}; drop role {role}")


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        ("pg://u:p@h:1/d", "pg://u@h:1/d"),
        ("pg://u:p@/?#:q@h/d", "pg://u@h/d"),
        ("pg://h:1/d?password=p@q", "pg://h:1/d"),
        ("pg://h/d?password=p&q&sslmode=require", "pg://h/d?sslmode=require"),
        ("host=h password=p", "host=h"),
        ("C:/exports/a@b?.json", "C:/exports/a@b?.json"),
    ],
)
def test_a_name_that_is_no_store_is_shown_without_it(given, shown):
    with pytest.raises(InputError) as refused:
        load_store(given)
    assert refused.value.place == shown


@pytest.mark.parametrize("form", ["postgresql://{0}:{2}@{1}", "postgres://{0}@{1}?password={2}"])
def test_it_reaches_no_report_command_or_workspace(login, form, tmp_path):
    study = Study.open(form.format(*login, SECRET), cap=1)
    study.save("agent", actor="ana", workspace=Workspace(tmp_path / "workspace.db"))
    with pytest.raises(InputError, match="permission denied") as refused:
        study.sync("agent", workspace=tmp_path / "workspace.db", yes=True, force=True)
    said = [study.report(), study.check_command(), study.export("plan.json"), study.source]
    said += [study, refused.value, *(path.read_bytes() for path in tmp_path.glob("workspace.db*"))]
    assert login[1] in study.check_command()
    assert SECRET not in repr(said)


@pytest.mark.parametrize(
    "form",
    [
        "postgresql://{0}:{2}@{1}_missing",
        "postgresql://{0}:{2}%zz@{1}",
        "postgresql://{0}:a@{2}@{1}",
        "postgresql://{0}:a/{2}@{1}",
        "postgresql://{0}@{1}?password=a&{2}",
        "postgress://{0}:{2}@{1}",
    ],
)
def test_it_reaches_no_error(login, form):
    with pytest.raises(InputError) as refused:
        load_store(form.format(*login, SECRET))
    assert SECRET not in str(refused.value)


@pytest.mark.parametrize("before", [[], ["plan", "priya"]])
def test_it_reaches_no_complaint_about_usage(cli, login, before):
    run = cli(*before, "postgresql://{0}:{2}@{1}".format(*login, SECRET))
    assert run.code == 2
    assert login[1] in run.err
    assert SECRET not in run.err
