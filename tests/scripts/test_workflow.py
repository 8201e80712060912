import re
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[2]


def test_the_workflow_makes_each_check_of_the_ci_script():
    steps = set(re.findall(r"\b(?:step|start) ([a-z0-9-]+) \"", (ROOT / ".ci/run").read_text()))
    workflow = yaml.safe_load((ROOT / ".github/workflows/ci.yml").read_text())
    targets = set(workflow["jobs"]["check"]["strategy"]["matrix"]["target"])
    assert targets == {step for step in steps if not step.startswith("build-")}
    assert targets <= set(re.findall(r"^([a-z0-9-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE))
