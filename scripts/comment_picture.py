"""Draws a comment much as GitHub would: `python scripts/comment_picture.py comment.md docs/comment.png`."""

import shutil
import sys
from pathlib import Path

import cmarkgfm
from cmarkgfm.cmark import Options
from playwright.sync_api import sync_playwright

STYLE = """
body { width: 820px; margin: 0; padding: 16px; box-sizing: border-box; border: 1px solid #d1d9e0; border-radius: 6px;
       font: 14px/1.5 "Helvetica Neue", Arial, sans-serif; color: #1f2328; background: #fff; }
h3 { margin: 0 0 16px; font-size: 17.5px; line-height: 1.25; }
p, ul, table, details { margin: 0 0 12px; }
ul { padding-left: 28px; }
table { border-collapse: collapse; }
th, td { padding: 6px 13px; border: 1px solid #d1d9e0; }
tr:nth-child(2n), pre { background: #f6f8fa; }
code { padding: 2px 5px; border-radius: 6px; background: #818b981f; font-size: 85%; }
pre { padding: 16px; overflow: auto; }
pre code { padding: 0; background: none; }
"""


def main(comment: Path, picture: Path) -> None:
    body = cmarkgfm.github_flavored_markdown_to_html(comment.read_text("utf-8"), Options.CMARK_OPT_UNSAFE)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(device_scale_factor=1.5)
        page.set_content(f"<!doctype html><style>{STYLE}</style>{body}")
        page.locator("body").screenshot(path=picture)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
