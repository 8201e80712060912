"""Runs the commands and examples of every page, as written."""

import re
import shutil

import pytest
from manual import COUPLINGS, PAGES, TORCHSIM, blocks, blocks_of, name_of
from reader import Reader, write_stand_ins


@pytest.fixture(scope="module")
def stand_ins(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stand_ins")
    write_stand_ins(folder)
    return folder


@pytest.fixture
def reader(stand_ins, tmp_path):
    return Reader(shutil.copytree(stand_ins, tmp_path / "home", symlinks=True))


def needs_torch(block):
    return block.language == "python" and re.search(r"(?m)^(import|from) (torch|lightning)", block.code)


def pages_with(wanted):
    pages = [page for page in PAGES if page not in (COUPLINGS, TORCHSIM)]
    found = {name_of(page): [block for block in blocks_of(page) if wanted(block)] for page in pages}
    return [pytest.param(chosen, id=name) for name, chosen in found.items() if chosen]


@pytest.mark.parametrize("page", pages_with(lambda block: not needs_torch(block)))
def test_a_page_works_as_written(reader, page):
    for block in page:
        reader.follow(block)


@pytest.mark.long
@pytest.mark.parametrize("page", pages_with(needs_torch))
def test_the_blocks_that_load_torch(reader, page):
    for block in page:
        reader.follow(block)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("```\nlockstep strategies\n```", "give it a language"),
        ("<!-- not run -->\n```sh\nfalse\n```", "say why"),
        ("<!-- skip: it is slow -->\n```sh\ntrue\n```", "has no mark"),
        ("1. Step\n\n   ```sh\n   lockstep inspect absent.xyz\n   true\n   ```", "absent.xyz"),
        ("```sh\nmake tests\n```", "no target tests"),
        ("```sh\necho pip\n```", "reaches beyond"),
        ("<!-- fails: no -->\n```sh\necho no\n```", "page:2"),
        ("```sh\necho 1\n```\n<!-- printed by the block above -->\n```text\n2\n```", "page:5"),
        ("```yaml\ntrainer: {max_epoch: 1}\n```", "max_epochs"),
        ("```c\nls_engine_begin(engine);\n```", "ls_engine_begin"),
    ],
)
def test_a_wrong_block_fails(reader, text, complaint):
    *earlier, last = blocks(text, "page")
    for block in earlier:
        reader.follow(block)
    with pytest.raises(AssertionError, match=complaint):
        reader.follow(last)
