from zipfile import ZipFile

from whyforget import Study


def test_an_uploaded_memory_file_downloads_fitted_with_its_archive(at, tmp_path):
    (path := tmp_path / "MEMORY.md").write_text(
        "# Notes\n\n" + "".join(f"- Ana owns tree {n}\n" for n in range(210)) + "- Never prune in May\n"
    )
    tab = at("/")
    tab.upload("Store files", path)
    tab.press("Use claude-code")
    tab.page.get_by_text("Fit the file, so that").click()
    with tab.settle().page.expect_download() as started:
        tab.page.get_by_role("button", name="Download the file and its archive").click()
    with ZipFile(started.value.path()) as both:
        both.extractall(folder := tmp_path / "fitted")
    plan = Study.open(folder, policy="claude-code").plan()
    assert plan.counts == {"kept": 212, "evicted": 0, "faded": 0}
