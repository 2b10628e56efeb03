import pytest

from whyforget.model.secrets import secrets_in, without_secrets


@pytest.mark.parametrize(
    "wording",
    [
        "Old password was {0}, new one is {1}.",
        "The password is {0} (was {1})",
        "My password is {0}. Again: {0}",
        "Password changed to {1}",
        "Password changed from {0} to {1} on 2026-03-01",
        "密码是{0}，以前是{1}",
    ],
)
def test_every_password_of_a_memory_is_hidden(wording):
    text = wording.format("Plum4821x", "Pear#9157")
    assert without_secrets(text) == wording.format("[hidden]", "[hidden]")


@pytest.mark.parametrize(
    "text", ["Password changed to meet ISO27001", "Password changed on Monday", "Forgot the router5 password"]
)
def test_letters_and_digits_stay_where_there_is_no_password(text):
    assert secrets_in(text) == []
    assert without_secrets(text) == text


@pytest.mark.parametrize(
    ("value", "is_secret"),
    [
        ("$ummer2024", True),
        ("%Tide77x", True),
        ("$DB_PASSWORD", False),
        ("${DB1}", False),
        ("%PASS1%", False),
    ],
)
def test_a_value_may_open_with_a_sign_unless_it_is_a_placeholder(value, is_secret):
    for text in (f"The password is {value}", f"wifi pw: {value}"):
        assert (value not in without_secrets(text)) == is_secret
