"""What the commands take, without a window."""

import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from bench.measuring import NVMETUNE, Row, cost_of, cpu_seconds, environment, interleaved, ratio_of
from nvmetune.measure.backends.paging.program import own_cost_ns
from nvmetune.results import store

_WATCHED_S = 10


def check(folder: Path) -> Iterator[Row]:
    pairs = interleaved(
        lambda: cost_of([sys.executable, "-c", "pass"], folder).seconds,
        lambda: cost_of([*NVMETUNE, "check", "--json"], folder, statuses=(0, 1)).seconds,
        20,
    )
    yield ratio_of(pairs).row("`nvmetune check --json`, against `python -c pass`", 8)


def inspecting(folder: Path) -> Iterator[Row]:
    small, large = (_make_machine(folder / f"machine{n}", 24 * n, 256 * n) for n in (1, 10))
    pairs = interleaved(
        lambda: cost_of([*NVMETUNE, "inspect", "--json", "--root", small], folder).seconds,
        lambda: cost_of([*NVMETUNE, "inspect", "--json", "--root", large], folder).seconds,
        6,
    )
    yield ratio_of(pairs).row("Inspecting 240 drives and 2,560 CPUs, against 24 and 256", 12)


def report(folder: Path) -> Iterator[Row]:
    path = folder / "sweep.json"
    sweep = "sweep", "--size", "64M", "--seconds", "1", "--depths", "1,2,4,8,16,32,64,128"
    cost_of([*NVMETUNE, "run", *sweep, "--target", folder, "-o", path], folder)
    result = store.load(str(path))
    result.points = [replace(result.points[n % 8], label=f"Point {n}", x=n + 1) for n in range(100)]
    store.save(result, str(path))
    seconds = cost_of([*NVMETUNE, "report", path, "-o", folder / "r.pdf"], folder).seconds
    yield Row("PDF of 100 points", "2 s", f"{seconds:.1f} s", seconds <= 2)


def own_cpu(folder: Path) -> Iterator[Row]:
    study = [
        "run",
        "sweep",
        "--target",
        str(folder),
        "--size",
        "256M",
        "--depths",
        "1",
        "--seconds",
        "60",
    ]
    with subprocess.Popen(
        [*NVMETUNE, *study], env=environment(folder), stderr=subprocess.PIPE
    ) as run:
        assert run.stderr
        next(line for line in run.stderr if line.startswith(b"Measuring"))
        before_s = cpu_seconds(run.pid)
        time.sleep(_WATCHED_S)
        busy = 100 * (cpu_seconds(run.pid) - before_s) / _WATCHED_S
        run.terminate()
        run.stderr.read()
    yield Row("CPU during a run, without the window", "2% of a core", f"{busy:.1f}%", busy <= 2)


def paging(_: Path) -> Iterator[Row]:
    cost_us = own_cost_ns() / 1e3
    yield Row("The paging load's cost for each access", "", f"{cost_us:.2f} µs", True)


def _make_machine(root: Path, drives: int, cpus: int) -> Path:
    def put(folder: str, **files: object) -> None:
        (root / folder).mkdir(parents=True, exist_ok=True)
        for name, value in files.items():
            (root / folder / name).write_text(f"{value}\n")

    put("sys/devices/system/cpu", online=f"0-{cpus - 1}")
    for cpu in range(cpus):
        topology = f"sys/devices/system/cpu/cpu{cpu}/topology"
        put(topology, physical_package_id=cpu // 128, thread_siblings_list=cpu)
    put("sys/class/nvme")
    put("sys/block")
    for number in range(drives):
        port = f"sys/devices/pci{number:04x}:00/{number:04x}:00:01.0"
        function = f"{port}/{number:04x}:01:00.0"
        name = f"nvme{number}"
        for device in (port, function):
            put(device, vendor="0x8086", device="0x347a", numa_node=0, current_link_width=4)
            put(
                device, current_link_speed="16.0 GT/s", max_link_speed="16.0 GT/s", max_link_width=4
            )
        put(f"{function}/nvme/{name}", model="SSD", serial=number, transport="pcie")
        put(f"{function}/nvme/{name}/{name}n1", size=1 << 30, wwid=name, dev=f"259:{number}")
        (root / "sys/class/nvme" / name).symlink_to(root / function / "nvme" / name)
        (root / f"sys/block/{name}n1").symlink_to(root / f"{function}/nvme/{name}/{name}n1")
    return root
