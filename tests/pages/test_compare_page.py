def test_switch_is_offered_only_for_a_better_policy_and_keeps_its_certified_cap(visit):
    page = visit("/policies?store=support-fleet&cap=66")
    assert "passes 24 of 24 critical questions; default passes 23." in page.text
    assert "The ceiling at this cap is" in page.text
    assert "lfu is no better than default" in page.choose("With", "lfu").text
    assert "Switch to" not in page.text
    assert "The certified cap for informative is 484" in page.choose("With", "informative").text
    assert "The cap to defend is then" in page.text
    assert "compared=" in page.press("Switch to informative").address
    assert "no policy beats informative" in page.headline
    assert "484 memories" in page.go_to("choose").text
    assert "spends the exam" in page.text


def test_soft_forgetting_gives_back_the_settings_that_it_replaced(visit):
    page = visit("/policies?store=priya&section=Recall").set("Pool", 30).set("Age penalty", 0.4)
    custom = page.address
    assert page.set("Soft forgetting", True).control("Pool").value == 12
    assert page.set("Soft forgetting", False).address == custom


def test_one_half_life_for_all_comes_back_with_its_days(visit):
    page = visit("/policies?store=priya&section=Lifespans").set("One half-life for all", True)
    page.set("Shared half-life", 30.0).set("One half-life for all", False)
    assert " 30 days" in page.set("One half-life for all", True).headline


def test_saving_after_a_switch_keeps_the_corrected_cap_and_its_note(visit, serve, tmp_path):
    serve("--workspace", tmp_path / "w.db")
    page = visit("/policies?store=support-fleet&cap=66").choose("With", "informative")
    page.press("Switch to informative").go_to("choose").unfold("Save to the workspace").submit(
        "Save", Name="live"
    )
    assert "Saved 1 snapshot as live." in page.text
    for tab in (page, visit("/choose?store=live")):
        assert "484 memories" in tab.text
        assert "spends the exam" in tab.text
