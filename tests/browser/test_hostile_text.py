"""Whatever a model or a user wrote stays text."""

from playwright.sync_api import expect
from projects import HOSTILE, HOSTILE_NAME


def assert_only_text(page):
    assert page.evaluate("window.pwned") is None
    expect(page.locator("img, [onerror]")).to_have_count(0)


def test_in_a_measured_campaign(visit, base):
    page = visit(HOSTILE_NAME, base)
    assert page.title() == f"titled {HOSTILE}"
    words = ["titled", "questioned", "corrected", "excluded", "amended", "reviewed", "noted"]
    for word in [*words, "hedged"]:
        expect(page.locator("main")).to_contain_text(f"{word} {HOSTILE}")
    page.locator("button.mark").click()
    page.reload()
    dialog = page.get_by_role("dialog")
    expect(dialog.locator("h2")).to_have_text(f"own/{HOSTILE_NAME}/1")
    for word in ["asked", "said", "thought", "wrote", "graded", "defect", "corrected"]:
        expect(dialog).to_contain_text(f"{word} {HOSTILE}")
    expect(dialog.locator(".file code")).to_have_text(HOSTILE_NAME)
    # A character that would turn the text after it round is spelt out.
    expect(dialog).to_contain_text(f"said {HOSTILE}\\u{{202e}}")
    assert_only_text(page)


def test_in_a_data_set(visit, base):
    page = visit("mixed", base)
    for word in ["credited", "grouped"]:
        expect(page.locator("#datasets")).to_contain_text(f"{word} {HOSTILE}")
    page.get_by_label("Replicate", exact=True).select_option("2")
    page.get_by_label("Group").select_option(label=f"grouped {HOSTILE}")
    expect(page.locator(".items a")).to_have_text([f"named {HOSTILE}"])
    page.locator(".items a").click()
    page.reload()
    dialog = page.get_by_role("dialog")
    expect(dialog.locator("h2")).to_have_text(f"{HOSTILE_NAME}/named {HOSTILE}/2")
    for word in ["think", "thought", "said", "expected"]:
        expect(dialog).to_contain_text(f"{word} {HOSTILE}")
    assert_only_text(page)

    page.keyboard.press("Escape")
    page.get_by_role("link", name="__proto__").click()
    expect(dialog).to_contain_text(f"Calls {HOSTILE_NAME}")
    assert_only_text(page)


def test_in_an_imported_campaign(visit):
    page = visit("foreign")
    expect(page.locator(".caveats")).to_contain_text(f"credited {HOSTILE}")
    page.locator("#corrections a").last.click()
    expect(page.get_by_role("dialog")).to_contain_text(f"own/{HOSTILE_NAME}/2")
    expect(page.get_by_role("dialog")).to_contain_text("This cell is imported")
    assert_only_text(page)


def test_in_a_comparison(visit):
    page = visit("versus")
    for text in [f"compared {HOSTILE}", f"questioned {HOSTILE}", f"unlucky {HOSTILE_NAME}"]:
        expect(page.locator("main")).to_contain_text(text)
    assert_only_text(page)


def test_in_the_index(visit):
    page = visit("")
    expect(page.locator("main")).to_contain_text(f"titled {HOSTILE}")
    assert_only_text(page)


def test_the_policy_would_stop_a_script_that_got_in(visit, project, tmp_path):
    (tmp_path / "demo").mkdir()
    text = (project.benchmarks / "demo/report.html").read_text()
    spoilt = text.replace("<main>", "<main><script>window.pwned=1</script>")
    (tmp_path / "demo/report.html").write_text(spoilt)
    page = visit("demo", tmp_path.as_uri())
    expect(page.locator("button.mark")).to_have_count(6)
    assert page.evaluate("window.pwned") is None
    assert "Content Security Policy" in page.faults.pop()
