"""Every link between the project's Markdown files leads somewhere, and so does each source path in its workflows."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
PATTERNS = ["*.md", "docs/*.md", "examples/**/README.md", "benchmarks/README.md"]
PAGES = [page for pattern in PATTERNS for page in ROOT.glob(pattern)]


def prose(page):
    return re.sub(r"(?ms)^ *(`{3,}).*?^ *\1$", "", page.read_text("utf-8"))


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.+)$", prose(page))
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or (target.is_file() and anchor in anchors(target)))


def test_links_and_anchors_exist():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page))]
    assert len(links) > 100
    assert [f"{page.relative_to(ROOT)}: {link}" for page, link in links if not leads_somewhere(page, link)] == []


def test_the_source_files_that_the_workflows_name_exist():
    """The Release workflow runs only at a release, so nothing else would notice that one has moved."""
    workflows = "".join(path.read_text("utf-8") for path in ROOT.glob(".github/workflows/*.yml"))
    named = re.findall(r" (gate/[\w/]+\.py)", workflows)
    assert named
    assert [path for path in named if not (ROOT / path).is_file()] == []
