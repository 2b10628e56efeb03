import sqlalchemy as sa

from live_sql import LangGraphPostgres, postgres_database


def test_no_page_is_sent_the_password_of_a_live_store(serve, visit):
    with postgres_database() as url:
        LangGraphPostgres(url)
        parts = sa.make_url(url)
        serve(f"{url}?password={parts.password}")
        page = visit()
        assert "Ana is allergic to peanuts" in page.text
        assert parts.database in str(page.sent)
        assert parts.password not in str(page.sent)
        page = visit("/store").press("Change how it is read")
        assert "Read 4 memories of 2 users, as langgraph-postgres" in page.part("mapping")
        assert parts.password not in str(page.sent)
