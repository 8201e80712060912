"""The kernels of one step on a device, from the profiles of two runs."""

from collections.abc import Callable

from harness import Bench, Launch
from tables import Table

PROFILED_STEPS = 20


def launch_on(bench: Bench, device: str, **environment: str) -> Launch:
    return Launch(threads=len(bench.cores), environment={"LS_DEVICE": device, **environment})


def profile(
    bench: Bench, run: Callable[[int, Launch], object], steps: int, device: str
) -> dict[str, list[int]]:
    """Each kernel's launches, work-items and nanoseconds in a whole run."""
    file = bench.scratch / "profile.tsv"
    file.unlink(missing_ok=True)
    run(steps, launch_on(bench, device, LS_DEVICE_PROFILE=str(file)))

    totals: dict[str, list[int]] = {}
    for line in file.read_text(encoding="utf-8").splitlines():
        if not line.startswith("#"):
            _, kernel, *counts = line.split("\t")
            totals[kernel] = [a + int(b) for a, b in zip(totals.get(kernel, [0, 0, 0]), counts, strict=True)]
    return totals


def list_kernels(bench: Bench, title: str, run: Callable[[int, Launch], object], device: str) -> Table:
    """`run` takes so many steps. The difference of two runs leaves out what is done only at either end."""
    short, long = (profile(bench, run, steps, device) for steps in (1, 1 + PROFILED_STEPS))
    kernels = {
        name: [(a - b) / PROFILED_STEPS for a, b in zip(totals, short.get(name, [0, 0, 0]), strict=True)]
        for name, totals in long.items()
    }
    kernels = {name: counts for name, counts in kernels.items() if counts[0] > 0}
    ranked = sorted(kernels.items(), key=lambda kernel: -kernel[1][2])
    whole = [sum(column) for column in zip(*kernels.values(), strict=True)]

    table = Table(title, "Each launch was waited for and timed alone.")
    for name, (launches, work_items, nanoseconds) in [*ranked, ("All", whole)]:
        table.rows.append(
            {
                "Kernel": name,
                "Launches": launches if launches % 1 else int(launches),
                "Work-items a launch": round(work_items / launches),
                "µs": nanoseconds / 1e3,
                "Share, %": 100 * nanoseconds / whole[2],
            }
        )
    return table
