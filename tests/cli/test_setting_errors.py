import pytest

from whyforget import InputError, Policy, load_policy


@pytest.mark.parametrize(
    ("option", "value", "said"),
    [
        ("--set", "half_life_days.preference=-3", "the half-life of preference memories should be a number"),
        ("--set", "tiers.long_term=2", "the floor should be at most 1, not 2"),
        ("--set", "grace_days=soon", "the grace period in days should be a whole number, not 'soon'"),
        ("--set", "salience.uze=1", "salience.uze is not a known key"),
        ("--set", "recall.pool=true", "the size of the pool should be a number, not True"),
        ("--cap", 0, "the cap should be at least 1, not 0"),
        ("--date-order", "ymd", "it should be 'dmy' or 'mdy', not 'ymd'"),
    ],
)
def test_a_command_says_what_is_wrong_in_plain_words(cli, option, value, said):
    run = cli("plan", "priya", option, value)
    assert run.code == 2
    assert run.err.startswith(f"Error: {option}: {said}")


def every_key():
    for key, setting in Policy():
        yield key
        if not isinstance(setting, str | int):
            yield from (f"{key}.{name}" for name in dict(setting))


def test_no_error_about_a_change_names_its_key():
    for key in every_key():
        with pytest.raises(InputError) as refused:
            load_policy("default", changes={key: [None]})
        assert "_" not in refused.value.problem
        assert "." not in key or key not in refused.value.problem


def test_a_policy_file_is_told_its_line_and_key(cli, tmp_path):
    (policy := tmp_path / "policy.toml").write_text("[half_life_days]\npreference = -3\n")
    assert "line 2: half_life_days.preference should be" in cli("plan", "priya", "--policy", policy).err
