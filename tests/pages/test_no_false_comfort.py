"""A sentence claims no more than was tested."""

from whyforget import Study


def test_a_pass_for_one_user_names_the_user_unless_names_are_hidden(visit):
    address, passed = "/choose?store=support-fleet&scope=greta&cap=60&section=Defend", "3 of 3 questions pass"
    assert visit(address).press("download").text.count(f"{passed} for “greta” alone.") == 2  # and the dialog
    masked = visit(f"{address}&mask=True").press("download")
    assert f"{passed} for" in masked.text
    assert "greta" not in masked.text
    study = Study.open("support-fleet", scope="greta", cap=60)
    assert f"{passed} for “greta” alone.".encode() in study.report()
    assert b"greta" not in study.report(redact=True)
    assert "alone" not in study.replace(scope=None).check().sentence


def test_signal_weights_are_said_to_be_idle_under_a_policy_that_does_not_weigh_them(visit):
    assert b"not weighed by this policy" not in visit("/?policy=default").unfold("Adjust").sent
    assert b"not weighed by this policy" in visit("/?policy=lru").unfold("Adjust").sent
