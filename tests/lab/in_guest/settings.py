"""Prints every setting that nvmetune could touch, found without any of nvmetune's code."""

import json
import subprocess
from pathlib import Path

_CPU_FILES = (
    "online",
    "smt/control",
    "cpufreq/policy*/scaling_governor",
    "cpufreq/policy*/scaling_m??_freq",
    "cpu*/cpuidle/state*/disable",
    "cpu*/power/pm_qos_resume_latency_us",
    "cpufreq/policy*/energy_performance_preference",
    "intel_pstate/no_turbo",
)
_QUEUE_FILES = (
    "scheduler",
    "nr_requests",
    "max_sectors_kb",
    "iostats",
    "nomerges",
    "rq_affinity",
    "io_poll",
)
_OTHER_FILES = (
    "proc/sys/net/core/[rw]mem_max",
    "proc/sys/net/core/busy_*",
    "proc/sys/net/core/netdev_max_backlog",
    "proc/sys/net/ipv4/tcp_[rw]mem",
    "proc/sys/net/ipv4/tcp_mtu_probing",
    "proc/sys/vm/page-cluster",
    "proc/sys/vm/watermark_scale_factor",
    "proc/sys/kernel/numa_balancing",
    "sys/class/net/en*/mtu",
    "sys/kernel/mm/transparent_hugepage/enabled",
    "sys/kernel/mm/transparent_hugepage/defrag",
)


def _read(path):
    try:
        text = path.read_text().strip()
    except OSError as error:
        return error.strerror
    # A scheduler that was tried stays on the menu, since its module stays loaded.
    return text[text.find("[") : text.find("]") + 1] or text


def settings():
    cpus = Path("/sys/devices/system/cpu")
    found = {str(f.relative_to(cpus)): _read(f) for name in _CPU_FILES for f in cpus.glob(name)}
    for controller in Path("/sys/class/nvme").iterdir():
        serial = _read(controller / "serial")
        for name in _QUEUE_FILES:
            found |= {f"{serial}/{name}": _read(f) for f in controller.glob(f"nvme*/queue/{name}")}
        found |= {f"{serial}/{f.name}": _read(f) for f in controller.glob("device/link/*")}
        found[f"{serial}/driver_override"] = _read(controller / "device/driver_override")
    for file in Path("/sys/class/nvme-subsystem").glob("*/nvme*n*/queue/iostats"):
        found[f"{_read(file.parents[2] / 'serial')}/multipath iostats"] = _read(file)
    pools = Path("/sys/devices/system/node").glob("node*/hugepages/*-2048kB/nr_hugepages")
    found |= {f"{pool.parts[5]}/huge pages": _read(pool) for pool in pools}
    for pattern in _OTHER_FILES:
        found |= {str(file): _read(file) for file in Path("/").glob(pattern)}
    found["poll_queues"] = _read(Path("/sys/module/nvme/parameters/poll_queues"))
    asked = subprocess.run(
        ["systemctl", "is-active", "irqbalance"], capture_output=True, check=False
    )
    return found | {"irqbalance": asked.stdout.decode().strip()}


if __name__ == "__main__":
    print(json.dumps(settings()))
