"""Whether following bdevperf lengthens its tail. It needs NVMETUNE_SPDK_DIR."""

import json
import os
import shlex
import statistics
import subprocess
from collections.abc import Iterator
from pathlib import Path

from bench.measuring import NVMETUNE, Row, environment, interleaved
from nvmetune import spdk
from nvmetune.importing import spdk_text
from nvmetune_core.fio.stream import Stream
from nvmetune_core.spdk import config, launch

_PERCENTILE = "99.999"
_DEPTH = 32
_SECONDS = 3
_PAIRS = 7


def spdk_tail(folder: Path) -> Iterator[Row]:
    if not os.environ.get(spdk.VARIABLE):
        return
    cpu = max(os.sched_getaffinity(0))
    pairs = interleaved(lambda: _by_hand_us(folder, cpu), lambda: _ours_us(folder), _PAIRS)
    by_hand, ours = zip(*pairs, strict=True)
    ours_us = statistics.median(ours)
    spread = f"{min(by_hand):.0f} to {max(by_hand):.0f} µs"
    yield Row(
        f"p{_PERCENTILE} of bdevperf on a null device at QD {_DEPTH}, the median of {_PAIRS} runs",
        f"no more than by hand: {spread}",
        f"{ours_us:.0f} µs",
        ours_us <= max(by_hand),
    )


def _ours_us(folder: Path) -> float:
    study = f"run sweep --target spdk:null --one-core --depths {_DEPTH} --seconds {_SECONDS} --json"
    printed = subprocess.check_output(
        [*NVMETUNE, *shlex.split(study)], env=environment(folder), stderr=subprocess.DEVNULL
    )
    return float(json.loads(printed)["points"][0]["read"]["percentiles_us"][_PERCENTILE])


def _by_hand_us(folder: Path, cpu: int) -> float:
    stream = Stream("randread", "spdk-bdevperf", 4096, 1, _DEPTH, _SECONDS * 1000, cpus=(cpu,))
    (folder / "bdevs.json").write_text(json.dumps(launch.bdev_config(stream, [])))
    load = f"-m [{cpu}] -q {_DEPTH} -o 4096 -w randread -t {_SECONDS} -l --json bdevs.json"
    printed = subprocess.check_output(
        [spdk.own_bdevperf(), *shlex.split(f"{load} --no-huge --no-pci -s 1024 -r rpc")],
        cwd=folder,
        env=config.ENVIRONMENT | {"RUNTIME_DIRECTORY": str(folder)},
        stderr=subprocess.DEVNULL,
        text=True,
    )
    (entry,) = spdk_text.read(printed).entries
    return entry.directions["read"].percentiles_us[_PERCENTILE] or 0
