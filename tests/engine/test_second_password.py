import pytest

from builders import jsonl, memory, store_of
from whyforget import Study

TWO_PASSWORDS = [
    "Old password was {0}, new one is {1}.",
    "The password is {0} (was {1})",
    "My password is {0}. Again: {0}",
    "Password changed to {1}",
    "Password changed from {0} to {1} on 2026-03-01",
    "密码是{0}，以前是{1}",
]


def records(texts):
    return [memory(f"m{number}", content=text) for number, text in enumerate(texts)]


@pytest.fixture
def shown(cli, tmp_path):
    def shown(texts):
        (path := tmp_path / "store.jsonl").write_text(jsonl(records(texts)))
        return [each["content"] for each in cli("plan", path, "--json").json["memories"]]

    return shown


def test_every_password_of_a_memory_is_hidden(shown):
    texts = [wording.format("Plum4821x", "Pear#9157") for wording in TWO_PASSWORDS]
    assert shown(texts) == [wording.format("[hidden]", "[hidden]") for wording in TWO_PASSWORDS]


@pytest.mark.slow
def test_letters_and_digits_stay_where_there_is_no_password(shown):
    texts = ["Password changed to meet ISO27001", "Password changed on Monday", "Forgot the router5 password"]
    assert shown(texts) == texts
    assert "secret" not in [each.kind for each in Study.open(store_of(*records(texts))).health().findings]


@pytest.mark.parametrize("opening", ["The password is ", "wifi pw: "])
def test_a_value_may_open_with_a_sign_unless_it_is_a_placeholder(shown, opening):
    secrets, placeholders = ["$ummer2024", "%Tide77x"], ["$DB_PASSWORD", "${DB1}", "%PASS1%"]
    values = [text.removeprefix(opening) for text in shown(opening + each for each in secrets + placeholders)]
    assert values == ["[hidden]", "[hidden]", *placeholders]
