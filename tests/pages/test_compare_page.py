def test_switching_policy_corrects_the_certificate(visit):
    page = visit("/policies?store=priya&cap=10")
    assert "The ceiling at this cap is" in page.text
    assert "compared=" in page.choose("With", "recency").press("Switch to recency").address
    assert "At cap 10" not in page.go_to("choose").headline
    assert "spends the exam" in page.text
