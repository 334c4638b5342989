"""The HTML report in headless Chromium, which STEADFIT_BROWSER may name."""

import html
import os

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

# Not any chromium on the path: Ubuntu's is a snap, which cannot read the tests' folders.
BROWSER = os.environ.get("STEADFIT_BROWSER", "/usr/bin/chromium")
HOSTILE = "</svg></title></script><img src=x onerror=alert(1)>'\"&amp;%s%n"

pytestmark = [
    pytest.mark.release_only,
    pytest.mark.skipif(not os.path.exists(BROWSER), reason="needs Chromium; set STEADFIT_BROWSER"),
]

RUNS = {
    "binary": ["--target", "two" + HOSTILE, "--l1", 0.01],
    "multiclass": ["--target", "three", "--lambda", 0.01],
    "regression": ["--target", "size", "--lambda", 0.01],
    "sgd": ["--target", "two" + HOSTILE, "--lambda", 0.01, "--solver", "sgd", "--epochs", 5],
}


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=BROWSER)


@pytest.fixture
def visit(browser, steadfit, tmp_path):
    """Opens a run's page. Anything that it logs, throws, asks or fetches fails the test."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(150, 3))
    size = 5 * (x @ [2, 1, 0.5] + rng.normal(size=150))
    table = pd.DataFrame(x, columns=[HOSTILE, "W" * 200, "plain"])
    table["id"] = [f"{k}{HOSTILE}\u202e\x07" for k in range(150)]
    targets = {
        "two" + HOSTILE: np.where(size > 0, "b" + HOSTILE, "a"),
        "three": np.char.add(np.digitize(size, [-4, 4]).astype(str), HOSTILE),
        "size": size,
    }
    events = []
    context = browser.new_context()

    def note(event):
        events.append(event)

    def open_run(name):
        target = RUNS[name][1]
        table.assign(**{target: targets[target]}).to_csv(tmp_path / "data.csv", index=False)
        options = ("--id", "id", "--bootstrap", 10, "--html", "page.html")
        steadfit.run("audit", "data.csv", *RUNS[name], *options)
        address = (tmp_path / "page.html").as_uri()
        page = context.new_page()
        for kind in ("console", "pageerror", "dialog"):
            page.on(kind, note)
        page.on("request", lambda request: request.url == address or note(request))
        page.goto(address)
        return page

    yield open_run
    context.close()
    assert events == []


@pytest.mark.parametrize("run", RUNS)
def test_names_stay_text_and_nothing_overflows(visit, run):
    page = visit(run)
    assert page.locator("img").count() == 0
    assert page.locator("script").count() == 1
    assert HOSTILE in page.locator("#coefficients tbody").inner_text()
    assert page.locator("#worst td").first.inner_text().endswith(HOSTILE + "\ufffd\ufffd")
    assert "</svg>" in page.locator("#leverage .label").first.text_content()
    page.locator("summary").click()
    for width in (320, 760, 1200):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") == width
        assert page.locator("#curve .plot").bounding_box()["width"] > 180


def test_the_table_sorts_by_mouse_and_keyboard(visit):
    page = visit("regression")

    def column(position):
        return page.locator(f"#worst td:nth-child({position})").all_inner_texts()

    lines = dict(zip(column(1), column(2), strict=True))
    page.get_by_role("button", name="actual").click()
    actual = [float(text) for text in column(3)]
    assert actual == sorted(actual, reverse=True)
    assert column(3) != sorted(column(3), reverse=True)
    page.keyboard.press("Enter")
    assert [float(text) for text in column(3)] == sorted(actual)
    assert page.locator("[aria-sort=ascending]").all_inner_texts() == ["actual"]
    for key in ("Shift+Tab", "Shift+Tab", "Space"):
        page.keyboard.press(key)
    assert column(1) == sorted(lines, key=lambda name: int(name.partition("<")[0]))
    assert dict(zip(column(1), column(2), strict=True)) == lines


def test_links_stay_within_a_notebook_s_frame(visit, tmp_path):
    page = visit("regression")
    inner = html.escape((tmp_path / "page.html").read_text())
    (tmp_path / "page.html").write_text(
        f'<iframe sandbox="allow-scripts" srcdoc="{inner}"></iframe>'
    )
    page.reload()
    frame = page.frame_locator("iframe")
    frame.get_by_role("link", name="Reproduce").click()
    expect(frame.locator("#provenance")).to_be_in_viewport()
