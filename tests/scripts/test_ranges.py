"""What the package promises is what the long suites run, and the recipe is of the same release."""

import re
from pathlib import Path

import yaml
from packaging.version import Version

ROOT = Path(__file__).parents[2]
PROJECT = (ROOT / "pyproject.toml").read_text()


def pins(end):
    text = (ROOT / f"scripts/requirements-{end}.txt").read_text()
    return {name: Version(version) for name, version in re.findall(r"(?m)^(\w+)==(\S+)", text)}


def test_each_range_begins_at_the_oldest_release_that_is_run():
    bounds = re.findall(r'"(numpy|ase|torch|lightning)>=([\d.]+)', PROJECT)
    assert {(name, Version(bound)) for name, bound in bounds} == set(pins("oldest").items())


def test_the_ranges_of_torch_and_lightning_end_after_the_newest_that_is_run():
    ends = {(name, f"{version.major}.{version.minor + 1}") for name, version in pins("newest").items()}
    assert set(re.findall(r'"(torch|lightning)>=[\d.]+,<([\d.]+)"', PROJECT)) == ends


def test_the_conda_recipe_has_the_packages_name_and_version():
    package = yaml.safe_load((ROOT / "conda/recipe.yaml").read_text())["package"]
    assert 'name = "{name}"\nversion = "{version}"\n'.format(**package) in PROJECT
