"""Whatever the manual points to or quotes exists, and so does each page that the sources point to."""

import re
from functools import cache

import pytest
from manual import PAGES, code_spans, name_of, prose, tables
from program import ROOT, run

SOURCE_FOLDERS = ("src", "include", "python", "lammps", "scripts", "bench", "cmake", "examples", "tests")
SOURCE_SUFFIXES = (".c", ".h", ".cpp", ".py", ".sh", ".txt", ".cmake", ".yaml")
LINKED_PAGES = [*PAGES, ROOT / "CHANGELOG.md", ROOT / "bench/README.md", ROOT / "tests/fixtures/README.md"]


@cache
def sources(*folders):
    files = [file for folder in folders for file in (ROOT / folder).rglob("*")]
    return "\n".join(file.read_text(errors="replace") for file in files if file.suffix in SOURCE_SUFFIXES)


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page.read_text()))
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    text = re.sub(r"`[^`\n]*`", "", prose(page.read_text()))
    return [link for link in re.findall(r'(?:\]\(|<img src=")([^)"\s]+)', text) if "://" not in link]


def resolves(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", LINKED_PAGES, ids=name_of)
def test_links_resolve(page):
    assert [link for link in links(page) if not resolves(page, link)] == []


def test_the_readme_lists_every_page():
    listed = {link.partition("#")[0] for link in links(ROOT / "README.md")}
    assert sorted({name_of(page) for page in ROOT.glob("docs/*.md")} - listed) == []


def test_the_pages_that_sources_and_messages_name_exist():
    named = set(re.findall(r"\bdocs/[\w-]+\.md", sources(*SOURCE_FOLDERS) + (ROOT / "Makefile").read_text()))
    assert "docs/config.md" in named
    assert sorted(name for name in named if not (ROOT / name).exists()) == []


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_quoted_paths_targets_and_c_names_exist(page):
    spans = "\n".join(code_spans(prose(page.read_text())))
    paths = re.findall(rf"(?m)(?:^| )((?:{'|'.join(SOURCE_FOLDERS)})/[\w./-]*)", spans)
    assert [path for path in paths if not (ROOT / path).exists()] == []
    targets = re.findall(r"(?m)^([a-z0-9-]+):", (ROOT / "Makefile").read_text())
    assert [name for name in re.findall(r"(?m)^make ([a-z0-9-]+)", spans) if name not in targets] == []
    code = sources("src", "include", "python")
    assert [name for name in re.findall(r"\b(?:ls_[a-z0-9_]+|LS_\w+)\b", spans) if name not in code] == []


def test_each_table_that_a_page_asks_for_is_a_benchmarks():
    text = "".join(page.read_text() for page in PAGES)
    measured = re.findall(r"<!-- measured: (.*) -->", text)
    quoted = {
        part for quote in re.findall(r"<!-- quoted: (.*?) -->", text) for part in quote.split(" / ")[:2]
    }
    assert len(measured) == len(set(measured)) > 0

    names = {re.sub(r"\d+ cores$", "{threads} cores", name) for name in (*measured, *quoted)}
    assert [name for name in names if f'"{name}"' not in sources("bench")] == []


def test_the_messages_in_troubleshooting_are_the_programs():
    rows = [row for table in tables((ROOT / "docs/troubleshooting.md").read_text()) for row in table.rows]
    messages = [row[0].strip("`") for row in rows if re.fullmatch(r"`[^`]+`", row[0])]
    literals = re.sub(r'"\s+"', "", sources("src"))
    assert messages
    patterns = {text: r"%[\w.*]+".join(map(re.escape, text.split("…"))) for text in messages}
    assert [text for text, pattern in patterns.items() if not re.search(pattern, literals)] == []


def first_columns(title):
    found = tables((ROOT / "docs/commands.md").read_text())
    return [row for table in found if table.header[0] == title for row in table.rows]


@cache
def commands():
    return set(re.findall(r"(?m)^  (?:lockstep )?([a-z]+) ", run("--help").stdout)) - {"lockstep"}


def test_the_commands_are_those_of_help():
    assert {span.split()[0] for row in first_columns("Command") for span in code_spans(row[0])} == commands()


def test_each_commands_options_are_those_of_its_help():
    for command in commands():
        offered = re.findall(r"(?m)^ +(?:-\w+(?: \S+)?, )?(--[a-z-]+)", run(command, "--help").stdout)
        rows = [row for row in first_columns("Option") if {"all", command} & set(re.findall(r"\w+", row[1]))]
        listed = [flag for row in rows for flag in re.findall(r"--[a-z-]+", row[0])]
        assert set(listed) - {"--help"} == set(offered) - {"--help"}, command
