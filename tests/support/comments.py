"""A comment as GitHub's own parser renders it."""

import re
from html.parser import HTMLParser

import cmarkgfm
from cmarkgfm.cmark import Options

# What GitHub brings to life after parsing, anywhere outside code.
LIVE = re.compile(r"@\w|#\d|\b(GH|CVE)-\d|:(?a:\w)+:|\$|://|www\.|\b[0-9a-f]{7,40}\b|[\x00-\x08\x0b-\x1f\u202a-\u202e]")
_CODE = ("code", "pre")


class Page(HTMLParser):
    """`shape` is the tags in order, but for `code`. `prose` is the text outside code, and `inside` that of each tag.

    `in_view` is the text outside closed folds.
    """

    def __init__(self, markdown):
        super().__init__()
        self.shape, self.prose, self.text, self.attributes = [], "", "", set()
        self.in_view = ""
        self._open, self._closed = [], []
        options = Options.CMARK_OPT_UNSAFE | Options.CMARK_OPT_FOOTNOTES | Options.CMARK_OPT_HARDBREAKS
        self.feed(cmarkgfm.github_flavored_markdown_to_html(markdown, options))
        assert not self._open

    def inside(self, tag, **attributes):
        return [text for name, own, text in self._closed if name == tag and attributes.items() <= own.items()]

    def handle_starttag(self, tag, attrs):
        self.shape += [] if tag == "code" else [tag]
        self.attributes |= {name for name, _ in attrs}
        self.prose += " "
        if tag == "br":
            self.text += "\n"
        else:
            self._open.append((tag, dict(attrs), len(self.text)))

    def handle_startendtag(self, tag, attrs):
        """cmark writes a line feed as `<br />`, which closes nothing."""
        self.handle_starttag(tag, attrs)

    def handle_endtag(self, tag):
        self.shape += [] if tag == "code" else [f"/{tag}"]
        self.prose += " "
        name, attributes, start = self._open.pop()
        assert name == tag
        self._closed.append((tag, attributes, self.text[start:]))

    def handle_comment(self, data):
        self.shape.append("comment")

    def handle_data(self, data):
        self.text += data
        if all("open" in attributes for tag, attributes, _ in self._open if tag == "details"):
            self.in_view += data
        self.prose += "" if any(tag in _CODE for tag, *_ in self._open) else data


def comment_of(folder, *arguments, **options):
    folder.check("--markdown", folder.path / "comment.md", *arguments, **options)
    return Page((folder.path / "comment.md").read_text("utf-8"))
