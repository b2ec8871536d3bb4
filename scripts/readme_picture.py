"""Makes docs/comment.png: the comment on a change that breaks the judge of examples/code.

The change masks the numbers in the text that the judge compares. Wrong numbers then pass, and quotes that hold a
number are no longer in the case. The picture has two parts of the real comment side by side: its verdict and table,
and its first sample.
"""

import sys
import tempfile
from pathlib import Path

from comment_picture import as_page, draw
from demo import check, committed_example

ROOT = Path(__file__).parents[1]
LINE = '    facts = [sentence for chunk in chunks for sentence in sentences(chunk["text"])]\n'
MASKED = """\
    answer = re.sub(r"[0-9]+", "N", answer)
    chunks = [{"text": re.sub(r"[0-9]+", "N", chunk["text"])} for chunk in chunks]
"""
SIDE_BY_SIDE = """<style>
body { width: 1230px; display: grid; grid-template-columns: 600px 1fr; gap: 20px; }
details { padding-left: 20px; border-left: 1px solid #d1d9e0; }
table { margin: 0; }
</style>"""


def comment_on_the_change(project: Path) -> str:
    judge = project / "evals/judge.py"
    judge.write_text("import re\n" + judge.read_text("utf-8").replace(LINE, MASKED + LINE), "utf-8")
    if check(project, "--base", "HEAD", "--markdown", "comment.md") != 1:
        sys.exit("The change was not blocked. Has examples/code changed?")
    return (project / "comment.md").read_text("utf-8")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        comment = comment_on_the_change(committed_example(Path(scratch)))
    verdict = comment[: comment.index("<sub>")]
    start = comment.index("<details open><summary>Broken by this change")
    sample = comment[start : comment.index("</details>", start)] + "</details>"
    draw(as_page(f"<div>\n\n{verdict}</div>\n\n{sample}") + SIDE_BY_SIDE, ROOT / "docs/comment.png")
