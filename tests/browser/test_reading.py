"""What a reader sees and does."""

import shutil

import pytest
from playwright.sync_api import expect
from projects import HOSTILE_NAME

PHONE = {"width": 360, "height": 740}

# The least ratio between any text and what is behind it.
LEAST_CONTRAST = """() => {
  const channels = (colour) => colour.match(/[\\d.]+/g).map(Number);
  const linear = (c) => (c <= 10 ? c / 3294 : ((c / 255 + 0.055) / 1.055) ** 2.4);
  const light = ([r, g, b]) => 0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b) + 0.05;
  const behind = (it) => {
    const colour = channels(getComputedStyle(it).backgroundColor);
    return colour[3] === 0 ? behind(it.parentElement) : colour;
  };
  const hasText = (it) => [...it.childNodes].some((node) => node.nodeType === Node.TEXT_NODE);
  const ratio = (it) => light(channels(getComputedStyle(it).color)) / light(behind(it));
  const ratios = [...document.querySelectorAll("body *")].filter(hasText).map(ratio);
  return Math.min(...ratios.map((ratio) => Math.max(ratio, 1 / ratio)));
}"""


def cell(page, name):
    return page.locator(f"button[aria-label^='{name}:']")


def test_the_first_screen_has_the_result_its_interval_and_caveats_without_scripts(visit):
    page = visit("demo", java_script_enabled=False, viewport={"width": 1280, "height": 720})
    scores = page.locator(".scores > div")
    expect(scores).to_have_text(["Raw1/333.3%", "Corrected2/366.7%"])
    # Wilson's interval for 2 of 3.
    for text in ["The demo", "21% to 94%", "The plan was not frozen.", "own, n=6 is pending"]:
        expect(page.locator("main").get_by_text(text).first).to_be_in_viewport(ratio=1)


def test_a_cell_shows_its_checks_files_transcript_and_digests(visit, base, project):
    page = visit("demo", base)
    assert len(page.requests) == 1
    cell(page, "own/sky/2").click()
    dialog = page.get_by_role("dialog")
    expect(dialog.locator(".stack > h4")).to_have_text(
        ["Raw grader: fail", "Correction shades: pass"]
    )
    expect(dialog.locator(".check").first).to_contain_text("answer.txt does not contain")
    expect(dialog).to_contain_text("Why it was corrected: Navy is a blue.")
    expect(dialog.locator(".file code")).to_have_text(["answer.txt", "old.txt", "hint.txt"])
    notes = ["new · 4 B", "not in the archive", "unchanged · 12 B"]
    expect(dialog.locator(".file small")).to_have_text(notes)
    dialog.locator(".file summary").click()
    expect(dialog.locator(".file pre")).to_have_text("navy", use_inner_text=True)
    expect(dialog.locator(".turn.tool").first).to_contain_text("like the sea")
    expect(dialog.locator(".turn.assistant").last).to_contain_text("I said navy")
    card = project.scorecard("demo")
    sums = (project.benchmarks / "demo/SHA256SUMS").read_text()
    digests = {line[66:]: line[:64] for line in sums.splitlines()}
    attempt = card["cells"][1]["attempt"]
    for path in ["scorecard.json", "grades/own/sky/2.json", f"{attempt}/transcript.jsonl"]:
        row = dialog.locator(".digest", has=page.locator(f"a[href='./{path}']"))
        expect(row).to_contain_text(digests[path])
    for link in page.locator("a[href^='.']").all():
        assert (project.benchmarks / "demo" / link.get_attribute("href")).is_file()
    with page.expect_download() as download:
        dialog.get_by_role("link", name="The workspace's archive").click()
    assert download.value.url.endswith(f"{attempt}/workspace.tar.gz")


def test_verdicts_differ_in_shape_and_in_name_and_raw_can_be_shown(visit):
    page = visit("demo")
    marks = page.locator("button.mark")
    expect(marks).to_have_text(["✓", "✓", "✕", "·", "·", "·"])
    expect(marks.nth(1)).to_have_accessible_name("own/sky/2: pass, corrected from fail")
    page.get_by_role("button", name="Show raw").click()
    expect(marks).to_have_text(["✓", "✕", "✕", "·", "·", "·"])
    marks.nth(3).click()
    expect(page.get_by_role("dialog")).to_contain_text("not measured yet")


def test_the_keyboard_reaches_opens_and_closes_a_cell(visit):
    page = visit("demo")
    for _ in range(40):
        page.keyboard.press("Tab")
        if page.locator("button.mark:focus").count():
            break
    expect(cell(page, "own/sky/1")).to_be_focused()
    for key in ["ArrowRight", "ArrowRight", "Enter"]:
        page.keyboard.press(key)
    expect(page.get_by_role("dialog")).to_contain_text("I said green")
    expect(page.get_by_role("button", name="Close")).to_be_focused()
    page.keyboard.press("Escape")
    expect(cell(page, "own/sky/3")).to_be_focused()
    page.keyboard.press("Tab")
    expect(page.locator("button.mark:focus")).to_have_count(0)


def test_an_address_or_a_table_leads_to_a_cell_and_back(visit):
    page = visit("demo", fragment="#cell=own/sky/1")
    expect(page.get_by_role("dialog")).to_contain_text("I said blue")
    page.mouse.click(10, 300)
    expect(page.get_by_role("dialog")).to_be_hidden()
    page.locator("#failures").get_by_role("link", name="own/sky/3").click()
    expect(page.get_by_role("dialog")).to_contain_text("I said green")
    assert page.url.endswith("#cell=own/sky/3")
    page.go_back()
    expect(page.get_by_role("dialog")).to_be_hidden()


def test_the_page_alone_still_says_why_a_cell_failed(visit, project, tmp_path):
    (tmp_path / "demo").mkdir()
    shutil.copy(project.benchmarks / "demo/report.html", tmp_path / "demo")
    page = visit("demo", tmp_path.as_uri(), "#cell=own/sky/3")
    expect(page.get_by_role("dialog")).to_contain_text("Why it did not pass: `grep")
    expect(page.get_by_role("dialog")).to_contain_text("report/runs/own/sky/1.js did not load")


@pytest.mark.parametrize("name", ["demo", "large", "mixed", "versus", HOSTILE_NAME, ""])
def test_a_phone_never_scrolls_sideways(visit, name):
    page = visit(name, viewport=PHONE)
    page.evaluate("document.querySelectorAll('details').forEach((it) => it.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    if page.locator("button.mark").count():
        page.locator("button.mark").first.click()
        dialog = page.get_by_role("dialog")
        expect(dialog).not_to_contain_text("Loading")
        assert dialog.evaluate("(it) => it.scrollWidth") <= PHONE["width"]


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_both_schemes_are_legible(visit, scheme):
    page = visit("demo", fragment="#cell=own/sky/2", color_scheme=scheme)
    expect(page.get_by_role("dialog")).to_contain_text("I said navy")
    ground = page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert (int(ground[4:].split(",")[0]) < 128) == (scheme == "dark")
    assert page.evaluate(LEAST_CONTRAST) >= 4.5


def test_a_comparison_gives_its_verdict_first_and_leads_to_its_arms(visit, base):
    page = visit("versus", base, viewport={"width": 1280, "height": 900})
    # Six families that all go one way: p is 2 in 64.
    for text in ["lucky passes more than", "+100.0 points", "p = 0.031", "did not see the weights"]:
        expect(page.locator("#result").get_by_text(text).first).to_be_in_viewport(ratio=1)
    expect(page.locator("#result .ranges").first).to_contain_text("lucky6/6, 100%")
    expect(page.locator("#scores table").last.locator("td")).to_have_text(["1/1", "0/1"] * 6)
    expect(page.locator("#differences")).to_contain_text("sampling")
    page.get_by_role("link", name="its seal").last.click()
    expect(page.locator(".scores b")).to_have_text(["0/6", "0/6"])
    assert "/unlucky" in page.faults.pop()


def test_the_index_lists_every_folder_by_name_and_leads_to_it(visit, base, project):
    page = visit("", base)
    names = sorted(path.name for path in project.benchmarks.iterdir() if path.is_dir())
    assert sorted(page.locator(".card .tag:last-child").all_inner_texts()) == names
    expect(page.locator(".card", has_text="The demo")).to_contain_text("raw 1/3, corrected 2/3")
    expect(page.locator("#comparisons .card")).to_have_count(1)
    page.locator("#campaigns h3 a").first.click()
    expect(page.locator("h1")).to_contain_text("titled")
    page.get_by_role("link", name="All results").click()
    expect(page.locator("h1")).to_have_text("Campaigns and comparisons")
