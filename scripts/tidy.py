"""Runs clang-tidy on C sources, in parallel, and on a kernel source once rather than once for each variant.

Usage: python scripts/tidy.py FILE.c...
Needs build/ to be built with the `test` preset, for the compile commands and the generated headers.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CLANG_TIDY = os.environ.get("CLANG_TIDY", "clang-tidy-14")
# States that the analyzer explores in one function. Its own 225000 takes three times as long.
ANALYZER_NODES = os.environ.get("ANALYZER_NODES", "40000")
START_OF_FINDING = re.compile(r"^(?=.*:\d+:\d+: error: )", re.MULTILINE)


def write_first_commands(folder: Path) -> None:
    """Copies the compile commands to `folder`, keeping only the first for each source."""
    commands = json.loads((ROOT / "build/compile_commands.json").read_text(encoding="utf-8"))
    first = {command["file"]: command for command in reversed(commands)}
    (folder / "compile_commands.json").write_text(json.dumps(list(first.values())), encoding="utf-8")


def findings_in(commands_folder: str, source: str) -> list[str]:
    command = [
        CLANG_TIDY,
        "--quiet",
        f"-p={commands_folder}",
        f"--header-filter=^{re.escape(str(ROOT))}/(include|src|tests)/",
        "--extra-arg=-Wno-unknown-warning-option",  # the commands may be gcc's
        "--extra-arg=-Wno-unused-command-line-argument",
        f"--extra-arg=-idirafter{ROOT}/.tools/conda/include",  # which conda-forge's gcc searches unasked
        *(
            f"--extra-arg={word}"
            for word in ("-Xclang", "-analyzer-config", "-Xclang", f"max-nodes={ANALYZER_NODES}")
        ),
        source,
    ]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode == 0:
        return []
    report = result.stdout or f"{source}: clang-tidy failed\n{result.stderr}"
    return [finding for finding in START_OF_FINDING.split(report) if finding]


def main(sources: list[str]) -> str | None:
    if not sources:
        return __doc__
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(os.cpu_count()) as pool:
        write_first_commands(Path(folder))
        reports = pool.map(partial(findings_in, folder), sources)
        # A header's findings come once from each source that includes it.
        findings = dict.fromkeys(finding for report in reports for finding in report)
    return "".join(findings).rstrip() or None


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
