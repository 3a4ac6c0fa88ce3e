"""The CPU time that a request takes.

`python -m tests.model.measure_costs /var/tmp` gave these figures with Debian's fio 3.33, on a
virtual AMD EPYC core and a virtio disk: fio's own on the null engine, the kernel's on an ext4 file.
"""

from typing import NamedTuple

_MIB = 1 << 20
_FIO_US = 0.38
_SCRAMBLING_US_PER_MIB, _REFILLING_US_PER_MIB = 8.1, 253.5
#: An assumption. Most of the kernel's time there went to the virtual disk, which real drives spare.
NATIVE_KERNEL_SHARE = 0.25
#: Made up: what each I/O scheduler adds to a request.
SCHEDULER_US = {"none": 0, "kyber": 0.3, "mq-deadline": 1, "bfq": 4}


class KernelCost(NamedTuple):
    request_us: float
    mib_us: float


_SYNCHRONOUS = KernelCost(19.2, 61.6)
_FIXED_BUFFERS = KernelCost(8.8, 57.3)
KERNEL_COSTS = {
    "null": KernelCost(0, 0),
    "psync": _SYNCHRONOUS,
    "pvsync2": _SYNCHRONOUS,
    "libaio": KernelCost(7.8, 98.9),
    "io_uring": KernelCost(10.0, 100.7),
}


class Cost(NamedTuple):
    user_s: float
    kernel_s: float
    has_kernel_thread: bool

    @property
    def total_s(self):
        return self.user_s + self.kernel_s

    @property
    def longest_thread_s(self):
        return max(self.user_s, self.kernel_s) if self.has_kernel_thread else self.total_s


def cost_of(section, kernel_share, scheduler="none"):
    mib = section.block_bytes / _MIB
    data_us = _REFILLING_US_PER_MIB if section.has("refill_buffers") else _SCRAMBLING_US_PER_MIB
    user_us = _FIO_US + data_us * mib * section.shares.get("write", 0)
    kernel = _FIXED_BUFFERS if section.has("fixedbufs") else KERNEL_COSTS[section.engine]
    kernel_us = (kernel.request_us + kernel.mib_us * mib) * kernel_share + SCHEDULER_US[scheduler]
    return Cost(user_us / 1e6, kernel_us / 1e6, section.has("sqthread_poll"))
