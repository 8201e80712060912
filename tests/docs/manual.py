"""Reads the manual's pages: their prose, tables and fenced blocks. docs/testing.md has the marks."""

import re
from typing import NamedTuple

from program import ROOT

PAGES = [
    ROOT / "README.md",
    ROOT / "CONTRIBUTING.md",
    *sorted(ROOT.glob("docs/*.md")),
    *sorted(ROOT.glob("examples/*/README.md")),
]
COUPLINGS = ROOT / "docs/couplings.md"  # it needs other programs, so slow_couplings.py runs it
TORCHSIM = ROOT / "docs/torchsim.md"  # and slow_torchsim.py this one
FENCED = re.compile(
    r"^(?:[ \t]*<!-- (?P<mark>[^\n]*?) -->\n)?(?P<indent>[ \t]*)(?P<fence>```+|~~~+)(?P<language>[^\n]*)\n"
    r"(?P<code>.*?)^(?P=indent)(?P=fence)$",
    re.M | re.S,
)


class Block(NamedTuple):
    place: str
    language: str
    code: str
    mark: str  # the comment above it, up to its colon
    detail: str  # and after it


class Table(NamedTuple):
    comment: str
    header: list[str]
    rows: list[list[str]]


def name_of(page):
    return str(page.relative_to(ROOT))


def blocks(text, name):
    for match in FENCED.finditer(text):
        line = text.count("\n", 0, match.start("fence")) + 1
        mark, _, detail = (match["mark"] or "").partition(": ")
        code = re.sub(f"(?m)^{match['indent']}", "", match["code"])
        yield Block(f"{name}:{line}", match["language"], code, mark, detail)


def blocks_of(page):
    return list(blocks(page.read_text(), name_of(page)))


def prose(text):
    return FENCED.sub("", text)


def code_spans(text):
    return re.findall(r"`([^`\n]+)`", text)


def tables(text):
    for comment, lines in re.findall(r"(?m)(?:^<!-- (.*) -->\n)?((?:^\|.*\n)+)", prose(text)):
        cells = [[cell.strip() for cell in re.split(r"(?<!\\)\|", line)[1:-1]] for line in lines.splitlines()]
        yield Table(comment, cells[0], cells[2:])
