from whyforget_samples import TRANSCRIPTS

SAMPLE = TRANSCRIPTS["long-session"]
VERDICT = "was lost in the second compaction"


def test_open_a_file_takes_a_transcript_and_mask_hides_it(visit):
    page = visit("/compaction").upload("Store files", SAMPLE)
    assert VERDICT in page.headline
    assert b"migrations" in page.sent
    masked = page.set("Mask", True)
    assert VERDICT in masked.headline
    assert not [word for word in (b"migrations", b"long-session", b"approved") if word in masked.sent]
    assert "holds 5 of 26 claims" in page.section("Which facts").text


def test_a_transcripts_secrets_and_markup_do_not_reach_the_page(visit, tmp_path):
    path = tmp_path / "session.jsonl"
    path.write_text(
        SAMPLE.read_text().replace("migrations folder", "<img src=x> folder, my password is hunter2x9")
    )
    page = visit("/compaction?section=Transcript").upload("Transcript", path)
    assert b"&lt;img" in page.sent
    assert b"<img src=x" not in page.sent
    assert b"hunter2x9" not in page.sent


def test_a_served_transcript_opens_compaction_but_not_the_tour(serve, visit):
    serve(SAMPLE)
    assert VERDICT in visit("/compaction").headline
    assert "holds 5 of 26 claims" in visit("/compaction?tour=6").text


def test_an_address_says_that_its_upload_is_gone(visit):
    page = visit("/compaction?transcript=:uploaded")
    assert VERDICT not in page.headline
    assert VERDICT in page.press("Open the sample transcript").headline
