import os

import pytest

from lockstep import _threads


@pytest.mark.parametrize(("limit", "threads"), [("150000 100000\n", 2), ("max 100000\n", 64), (None, 64)])
def test_the_default_keeps_to_a_containers_quota(tmp_path, monkeypatch, request, limit, threads):
    for folder in "proc/self", "sys/fs/cgroup/job/step":
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "proc/self/cgroup").write_text("0::/job/step\n")
    if limit:
        (tmp_path / "sys/fs/cgroup/job/cpu.max").write_text(limit)
    monkeypatch.setattr(_threads, "_SYSTEM_ROOT", bytes(tmp_path))
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64))
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.delenv("SLURM_CPUS_PER_TASK", raising=False)
    _threads._quota_in_cores.cache_clear()
    request.addfinalizer(_threads._quota_in_cores.cache_clear)
    assert _threads.available_threads(None) == threads
    assert _threads.available_threads(5) == 5
