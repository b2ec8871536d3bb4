"""One escaping function for each medium, so that other people's text stays text."""

import html
import re

from gate.tables.table import is_formula

# Control characters, line separators, marks that reorder text, and halves of characters.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_WORKFLOW_COMMAND = re.compile(r"^([^\S\n]*:)(?=:)|(##)(?=\[)", re.MULTILINE)
_CODE_OR_WORD = re.compile(r"`[^`]+`(?=[.,;:)]*(?: |$))[.,;:)]*|\(`[^`]+`[.,;:)]*(?= |$)|\S+")
_QUOTED = re.compile(r"(\(?)`([^`]+)`([.,;:)]*)")
_PLAIN_WORD = re.compile(r"[(\"]*(?:[^\W_]|[-+−≥≤→×…%'’])*(?:[0-9][.,][0-9]+%?)*[.,;:!?)\"]*")
# GitHub links commit ids, GH-1 and security advisories after it has parsed the Markdown.
_REFERENCE = re.compile(r"(?i)(?<![0-9a-z])(?:[0-9a-f]{7,40}(?![0-9a-z])|gh-[0-9]|cve-[0-9]|ghsa-)")
_ASCII_WORD = re.compile(r"[!-~]+")
# Mentions, references, mathematics, emoji and links: what GitHub looks for in the text of a page that it has parsed.
_LIVE_IN_HTML = re.compile(r"(?i)[@#$]|:[\w+-]+:|://|www\.")
_BLOCK_MARKER = re.compile(r"[-+]+|[0-9]+[.)]")


def for_terminal(text: str) -> str:
    """Returns text with no escape sequence, and nothing that an Actions runner would take for a command."""
    return _WORKFLOW_COMMAND.sub(r"\1\2 ", _printable(text))


def for_markdown(text: str) -> str:
    """Returns one line that is safe in a paragraph, list item or table cell.

    Plain words stay as they are. Any other word, and anything in backticks, becomes a code span, because
    backslashes do not stop GitHub's mentions, references and emoji.
    """
    line = " ".join(_printable(text).split())
    return _CODE_OR_WORD.sub(lambda match: _word(match[0], first=match.start() == 0), line)


def as_code(text: str) -> str:
    """Returns a code span that is safe in a table cell too."""
    # In a cell, a backslash before the `|` would undo its escape, and outside one the escape would show.
    line = " ".join(_printable(text).split()).replace("|", "¦")
    fence = "`" * (_longest_backticks(line) + 1)
    return f"{fence} {line} {fence}" if "`" in line or not line else f"`{line}`"


def as_block(text: str) -> str:
    """Returns a fenced block. It must start at the margin."""
    fence = "`" * max(3, _longest_backticks(text) + 1)
    return f"{fence}text\n{_printable(text)}\n{fence}"


def for_html(text: str) -> str:
    """Returns prose for a block of HTML in a comment, on one line. Words that GitHub would act on are set as code."""
    return _ASCII_WORD.sub(lambda match: _html_word(match[0]), _printable(text)).replace("\n", "<br>")


def for_html_block(text: str) -> str:
    """Returns the inside of `<pre>` or `<code>` in a block of HTML, on one line."""
    return html.escape(_printable(text), quote=False).replace("\n", "&#10;")


def as_html_code(text: str) -> str:
    return f"<code>{for_html_block(text)}</code>"


def for_spreadsheet(text: str) -> str:
    return "'" + text if is_formula(text) else text


def _printable(text: str) -> str:
    return _CONTROL.sub("\ufffd", text.replace("\r\n", "\n"))


def _word(word: str, *, first: bool) -> str:
    if quoted := _QUOTED.fullmatch(word):
        return quoted[1] + as_code(quoted[2]) + quoted[3]
    plain = len(word) < 80 and _PLAIN_WORD.fullmatch(word) and not _REFERENCE.search(word)
    if plain and not word.lower().startswith("www.") and not (first and _BLOCK_MARKER.fullmatch(word)):
        return word
    bare = word.rstrip(".,;:") or word
    return as_code(bare) + word[len(bare) :]


def _html_word(word: str) -> str:
    if not _LIVE_IN_HTML.search(word) and not _REFERENCE.search(word):
        return html.escape(word, quote=False)
    bare = word.rstrip(".,;")
    return as_html_code(bare) + word[len(bare) :]


def _longest_backticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)
