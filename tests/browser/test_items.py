"""The items of data sets: their list, its filters, and each one's reply."""

import shutil

from playwright.sync_api import expect

PHONE = {"width": 360, "height": 740}


def listed(page):
    return page.locator(".items tbody th")


def test_filters_narrow_the_list_and_pages_reach_its_end(visit, base, project):
    assert "sum-0001" not in (project.benchmarks / "sums/report.html").read_text()
    page = visit("sums", base)
    status = page.get_by_role("status")
    expect(status).to_have_text("1 to 50 of 1,005")
    expect(page.locator("#cells")).to_have_count(0)
    expect(page.locator("#digests")).to_contain_text("sums: questions.jsonl")
    assert len(page.requests) == 2

    # The last item is in the second script.
    page.get_by_label("Page", exact=True).fill("99")
    page.keyboard.press("Enter")
    expect(status).to_have_text("1,001 to 1,005 of 1,005")
    name = listed(page).last.inner_text()
    listed(page).last.get_by_role("link").click()
    expect(page.get_by_role("dialog").locator("h2")).to_have_text(f"sums/{name}/1")
    expect(page.get_by_role("dialog")).to_contain_text("The reply is line")
    assert page.requests[-1].url.endswith("/1001.js")
    page.keyboard.press("Escape")

    for verdict, item in [("cut", "cut"), ("no answer", "silent"), ("corrected", "mended")]:
        page.get_by_label("Verdict").select_option(verdict)
        expect(listed(page)).to_have_text([f"odd/{item}"])
    page.get_by_label("Verdict").select_option(label="fail (3)")
    expect(listed(page)).to_have_count(3)
    page.get_by_label("Group").select_option("topic 1")
    expect(status).to_have_text("No item matches.")
    page.get_by_label("Verdict").select_option(label="pass (500)")
    page.get_by_role("button", name="Next page").click()
    expect(status).to_have_text("51 to 100 of 500")
    page.get_by_label("Id contains").fill("SUM-012")
    expect(status).to_have_text("1 to 5 of 5")


def test_an_item_is_opened_and_left_by_keyboard_on_a_phone(visit):
    page = visit("sums", viewport=PHONE)
    dialog = page.get_by_role("dialog")
    page.get_by_label("Id contains").fill("odd/")
    expect(listed(page)).to_have_count(5)
    names = listed(page).all_inner_texts()
    listed(page).first.get_by_role("link").press("Enter")
    for name in names[1:]:
        dialog.get_by_role("button", name="Next").press("Enter")
        expect(dialog.locator("h2")).to_have_text(f"sums/{name}/1")
        expect(dialog.get_by_role("button", name="Next")).to_be_focused()
        assert dialog.evaluate("(it) => it.scrollWidth") <= PHONE["width"]
    page.keyboard.press("Escape")
    expect(listed(page).first.get_by_role("link")).to_be_focused()
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_an_item_shows_its_correction_and_says_what_is_left_out(visit):
    page = visit("sums")
    dialog = page.get_by_role("dialog")
    page.locator("#corrections").get_by_role("link", name="sums/odd/mended/1").click()
    expect(dialog.locator(".check h4")).to_have_text(["Scorer: fail", "Correction seven: pass"])
    expect(dialog.locator(".check").last.locator("dd")).to_have_text(["7", "7", "It is 7 indeed."])
    expect(dialog.locator(".turn pre")).to_have_text(["say It is 7.", "It is 7."])

    page = visit("sums", fragment="#cell=sums/odd/long/1")
    for text in ["I begin.", "left out here. This shows them: mmbt show sums/odd/long/1", "is 9."]:
        expect(page.locator(".turn.assistant")).to_contain_text(text)


def test_a_page_has_tasks_beside_data_sets(visit):
    page = visit("mixed")
    page.get_by_label("Data set", exact=True).select_option("few")
    expect(listed(page)).to_have_text(["one"])
    page.locator("button.mark").click()
    expect(page.get_by_role("dialog")).to_contain_text("Hello.")


def test_the_page_alone_has_the_score_and_says_what_it_lacks(visit, project, tmp_path):
    (tmp_path / "sums").mkdir()
    shutil.copy(project.benchmarks / "sums/report.html", tmp_path / "sums")
    page = visit("sums", tmp_path.as_uri())
    expect(page.locator(".scores b")).to_have_text(["1001/1005", "1002/1005"])
    expect(page.locator("#items")).to_contain_text("report/items/sums/1/index.js did not load")
