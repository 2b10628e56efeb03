def test_what_blocks_the_answer_is_listed_first(visit):
    page = visit("/choose?set=tiers.long_term=1")
    assert "No cap passes" in page.headline
    assert "has faded" in page.app.dataframe[0].value.to_csv()
