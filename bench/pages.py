"""Writes measured tables into the manual, so that nobody copies a figure by hand.

A page asks for a whole table with these two lines, and the README quotes a column's range within a sentence:

    <!-- measured: TITLE -->
    <!-- end -->

    <!-- quoted: TITLE / COLUMN -->12 to 34<!-- end -->
    <!-- quoted: TITLE / COLUMN / ROW / ROW -->12<!-- end -->      only the rows whose first cell is listed
"""

import re
import shlex
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
END = "<!-- end -->"


def this_command() -> str:
    """The benchmark's command line, with each path cut to its last name."""
    words = [Path(word).name if "/" in word else word for word in sys.argv[1:]]
    return shlex.join([f"bench/{Path(sys.argv[0]).name}", *words])


def update(
    title: str, body: str, quote: Callable[[str, Sequence[str]], str], root: Path = ROOT
) -> list[Path]:
    """Fills every place that asks for the table of that title. Returns the pages that have one."""
    whole = re.compile(rf"(<!-- measured: {re.escape(title)} -->\n).*?{END}", re.DOTALL)
    quoted = re.compile(rf"(<!-- quoted: {re.escape(title)} / (.*?) -->).*?{END}")

    def requote(match: re.Match[str]) -> str:
        column, *rows = match[2].split(" / ")
        return f"{match[1]}{quote(column, rows)}{END}"

    filled = []
    for page in [root / "README.md", *sorted(root.glob("docs/*.md"))]:
        text = page.read_text(encoding="utf-8")
        if whole.search(text) or quoted.search(text):
            text = whole.sub(lambda match: f"{match[1]}\n{body}\n\n{END}", text)
            page.write_text(quoted.sub(requote, text), encoding="utf-8")
            filled.append(page)
    return filled
