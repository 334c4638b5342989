"""Writes the top of an HTML report as two columns: report_picture.py REPORT.html PICTURE.png"""

import io
import sys
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

WIDTH, MARGIN = 800, 20


def main(report: Path, picture: Path) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path="/usr/bin/chromium")
        page = browser.new_page(viewport={"width": WIDTH, "height": 600})
        page.goto(report.resolve().as_uri())
        whole = Image.open(io.BytesIO(page.screenshot(full_page=True)))
        middle, end = (
            page.locator(section).evaluate("section => section.offsetTop") - MARGIN
            for section in ("#predictions", "#penalty")
        )
    columns = Image.new("RGB", (2 * WIDTH, max(middle, end - middle)), "white")
    columns.paste(whole.crop((0, 0, WIDTH, middle)))
    columns.paste(whole.crop((0, middle, WIDTH, end)), (WIDTH, 0))
    columns.quantize(256, Image.Quantize.MAXCOVERAGE).save(picture, optimize=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
