from playwright.sync_api import expect


def test_switching_policy_corrects_the_certificate(tab, server):
    tab.open(f"{server}/policies?store=priya&cap=10")
    expect(tab.page.get_by_text("The ceiling at this cap is")).to_be_visible()
    tab.choose("With", "recency").press("Switch to recency")
    tab.page.wait_for_url("**/*compared=*")
    tab.go_to("Choose a cap")
    expect(tab.answer).not_to_contain_text("At cap 10")
    expect(tab.page.get_by_text("spends the exam")).to_be_visible()
