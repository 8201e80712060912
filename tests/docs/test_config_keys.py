"""Compares docs/config.md with the keys and classes that the parser asks for, in both directions.

Both sides become sets of (owner, key, kind). The owner is the section's class or, if it has none, its key.
"""

import json
import re
import subprocess

import pytest
from manual import code_spans, tables
from program import PROGRAM, ROOT

REFERENCE = (ROOT / "docs/config.md").read_text()
ACTED_ON = "key"
OTHER_KINDS = ("No effect", "Only at this value", "Refused")
# The one section whose keys follow from a value other than `_target_`.
CHOICES = {"modifiers": {"modifier": "modify_PerTypeScaleShift"}}


def short(name):
    return name.rsplit(".", 1)[-1]


class Crawler:
    """Puts a map under every key that the parser asks for, and in it every class that the parser offers."""

    def __init__(self, process):
        self.process = process
        self.keys, self.classes, self.visited = set(), set(), set()

    def ask(self, steps, section):
        for key, parent in reversed(steps):
            section = parent | {key: section}
        print(json.dumps(section), file=self.process.stdin, flush=True)
        answer = []
        while (line := self.process.stdout.readline()) != "\n":
            assert line, f"list_keys ended at {section}"
            answer.append(line.rstrip("\n").split("\t"))
        lacked = {(path, name) for kind, path, _, name in answer if kind in OTHER_KINDS}
        closed = {path for kind, path, _, _ in answer if kind == ACTED_ON}
        for kind, path, target, name in answer:
            if kind == "class":
                self.classes.add(name)
            elif path in closed and name != "_target_" and (kind != ACTED_ON or (path, name) not in lacked):
                self.keys.add((short(target or path or "top"), name, kind))
        here = ".".join(key for key, _ in steps)
        return [(kind, name) for kind, path, _, name in answer if path == here]

    def explore(self, steps):
        section = CHOICES.get(steps[-1][0], {}) if steps else {"run": "train"}
        before = set(self.keys)
        answer = self.ask(steps, section)
        if (ACTED_ON, "_target_") in answer:  # its class is optional, and will own its keys
            self.keys = before
            answer = self.ask(steps, {"_target_": {}})
        if classes := [name for kind, name in answer if kind == "class"]:
            for name in sorted(set(classes) - self.visited):
                self.visited.add(name)
                self.explore_keys(steps, {"_target_": name})
        elif answer:
            self.explore_keys(steps, section)

    def explore_keys(self, steps, section):
        for kind, name in dict.fromkeys(self.ask(steps, section)):
            if kind == ACTED_ON and name != "_target_":
                self.explore([*steps, (name, section)])


@pytest.fixture(scope="module")
def parser():
    program = PROGRAM.parent / "tests/docs/list_keys"
    with subprocess.Popen(program, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        crawler = Crawler(process)
        crawler.explore([])
    return crawler


def keys_in(cell):
    """Brackets hold defaults, and parentheses remarks."""
    return code_spans(re.sub(r"\[[^]]*\]|\([^)]*\)", "", cell))


def documented(text):
    """The keys, and the names that stand in tables of classes."""
    keys, names = set(), set()
    for comment, header, rows in tables(text):
        if comment.startswith("keys of: "):
            owners = comment.split()[2:]
            keys |= {(owner, key, ACTED_ON) for owner in owners for row in rows for key in keys_in(row[0])}
            names |= set(owners)
        elif header[0].startswith(("Class", "Section")):
            kinds = [ACTED_ON if title == "Keys" else title for title in header]
            for row in rows:
                owners = ["top"] if row[0] == "The top level" else code_spans(row[0])
                names |= set(owners)
                for kind, cell in zip(kinds, row, strict=True):
                    if kind in (ACTED_ON, *OTHER_KINDS):
                        keys |= {(short(owner), key, kind) for owner in owners for key in keys_in(cell)}
        else:
            assert not header[0].startswith("Key"), f"the table of {rows[0][0]} lacks <!-- keys of: ... -->"
    return keys, names


def test_every_key_that_the_parser_knows_is_documented(parser):
    assert sorted(parser.keys - documented(REFERENCE)[0]) == []


def test_every_documented_key_is_known_to_the_parser(parser):
    assert sorted(documented(REFERENCE)[0] - parser.keys) == []


def test_every_class_is_documented_with_its_module(parser):
    names = {short(name) for name in documented(REFERENCE)[1]}
    assert sorted(name for name in parser.classes if short(name) not in names) == []
    assert sorted(name for name in parser.classes if name.rsplit(".", 1)[0] not in REFERENCE) == []


def test_every_documented_class_is_known_to_the_parser(parser):
    sections = {owner for owner, _, _ in parser.keys} - set(map(short, parser.classes))
    known = parser.classes | set(map(short, parser.classes))
    assert sorted(n for n in documented(REFERENCE)[1] if n not in known and short(n) not in sections) == []


def test_a_key_under_the_wrong_class_shows_on_both_sides(parser):
    moved = REFERENCE.replace("| `ExponentialLR` | **`gamma`** |", "| `ExponentialLR` | **`T_max`** |")
    assert documented(moved)[0] - parser.keys == {("ExponentialLR", "T_max", ACTED_ON)}
    assert parser.keys - documented(moved)[0] == {("ExponentialLR", "gamma", ACTED_ON)}
