"""What the kernel's log says of drives, in this boot and the last. No line of it is passed on."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from nvmetune_core.errors import Failed, Refused
from nvmetune_core.ids import Id
from nvmetune_core.system import System

_JOURNALS = ("/var/log/journal/*/system.journal", "/run/log/journal/*/system.journal")
_JOURNAL_WITHIN_S = 8
_RECORD_BYTES = 8192
_MOST_RECORDS = 200_000
_KMSG_RECORD = re.compile(r"^[0-9]+,([0-9]+),([0-9]{1,18}),[^;\n]*;(.*)$", re.MULTILINE)
_JOURNAL_LINE = re.compile(r"^\[ *([0-9]{1,12}\.[0-9]+)\] [^:\n]*: (.*)$", re.MULTILINE)
_PCI = r"[0-9a-f]{4,8}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]"
_CONTROLLER = r"nvme[0-9]+"
_NVME = rf"\bnvme (?P<device>{_CONTROLLER}|{_PCI}): "
_PROBED = re.compile(rf"\bnvme ({_CONTROLLER}): pci function ({_PCI})")
_USB = r"\busb (?P<device>[0-9]+-[0-9.]+): "
_USB_FOUND = re.compile(_USB + r"New USB device found, idVendor=(\w{4}), idProduct=(\w{4})")


class Trouble(Id):
    #: The drive stopped answering, and the kernel reset it or gave it up.
    CONTROLLER_DOWN = "controller-down"
    TIMEOUT = "timeout"
    #: The drive had answered, and no interrupt came.
    LOST_INTERRUPT = "lost-interrupt"
    LINK_ERROR = "link-error"
    NO_HOST_MEMORY = "no-host-memory"
    BOUNCE_BUFFER_FULL = "bounce-buffer-full"
    USB_ABORT = "usb-abort"
    USB_RESET = "usb-reset"


_PATTERNS = {
    Trouble.CONTROLLER_DOWN: _NVME
    + r"(controller is down; will reset|Device not ready; aborting|(Disabling device|Removing) "
    r"after (reset|probe) failure)",
    Trouble.TIMEOUT: _NVME + r".*timeout, (aborting|reset controller|disable controller)",
    Trouble.LOST_INTERRUPT: _NVME + r".*timeout, completion polled",
    Trouble.LINK_ERROR: rf"(?P<device>{_PCI}): (AER: )?PCIe Bus Error",
    Trouble.NO_HOST_MEMORY: _NVME
    + r"(min host memory .* above limit|failed to allocate host memory buffer)",
    Trouble.BOUNCE_BUFFER_FULL: rf"(?P<device>{_PCI}): swiotlb buffer is full",
    Trouble.USB_ABORT: r"\bsd (?P<device>[0-9]+:[0-9]+:[0-9]+:[0-9]+): .*uas_eh_abort_handler",
    Trouble.USB_RESET: _USB + r"reset .*USB device number",
}
_COMPILED = {trouble: re.compile(pattern) for trouble, pattern in _PATTERNS.items()}
#: Quick to search for, and in every line that the patterns match.
_OF_INTEREST = re.compile("nvme |PCIe Bus Error|swiotlb buffer|uas_eh_abort|USB device")


class Events(NamedTuple):
    """All of one kind, about one device, in one boot."""

    trouble: Trouble
    #: A PCI address, a SCSI address, or a USB port with its product as in `2-1 152d:0578`. A
    #: controller's name stands only where the log does not say which drive had it.
    device: str
    times: int
    #: After the start of that boot.
    last_s: float


class KernelLog(NamedTuple):
    """A boot is None where its log cannot be read. One that was not kept has no events."""

    this_boot: list[Events] | None
    last_boot: list[Events] | None


def read_kernel_log(system: System) -> KernelLog:
    return KernelLog(read_this_boot(system), _from_journal(system, boot="-1"))


def read_this_boot(system: System) -> list[Events] | None:
    """The kernel's ring is quickest. The journal also has what the ring has lost."""
    ring = _read_ring(system)
    if ring is None:
        return _from_journal(system, boot="0")
    text, has_lost_lines = ring
    if has_lost_lines and (events := _from_journal(system, boot="0")) is not None:
        return events
    return events_in((int(us) / 1e6, line) for _, us, line in _KMSG_RECORD.findall(text))


def events_in(lines: Iterable[tuple[float, str]]) -> list[Events]:
    found: dict[tuple[Trouble, str], Events] = {}
    for seconds, trouble, device in _troubles_in(lines):
        earlier = found.get((trouble, device))
        times = earlier.times + 1 if earlier else 1
        found[trouble, device] = Events(trouble, device, times, seconds)
    return list(found.values())


def _troubles_in(lines: Iterable[tuple[float, str]]) -> Iterator[tuple[float, Trouble, str]]:
    """Names and ports pass from one device to another, so the log's own word on each counts."""
    identities = {}
    for seconds, line in lines:
        if not _OF_INTEREST.search(line):
            continue
        if probed := _PROBED.search(line):
            identities[probed[1]] = probed[2]
        elif plugged := _USB_FOUND.search(line):
            identities[plugged[1]] = f"{plugged[1]} {plugged[2]}:{plugged[3]}"
        for trouble, pattern in _COMPILED.items():
            if found := pattern.search(line):
                yield seconds, trouble, identities.get(found["device"], found["device"])


def _read_ring(system: System) -> tuple[str, bool] | None:
    """What `dmesg` would show, and whether older lines were lost rather than cleared."""
    try:
        descriptor = os.open(system.path("/dev/kmsg"), os.O_RDONLY | os.O_NONBLOCK)
    except OSError:
        return None
    try:
        oldest = _KMSG_RECORD.match(next(_records(descriptor), b"").decode(errors="replace"))
        os.lseek(descriptor, 0, os.SEEK_DATA)
        text = b"".join(_records(descriptor)).decode(errors="replace")
    except OSError:
        return None
    finally:
        os.close(descriptor)
    if not oldest:  # A container may have /dev/null there.
        return None
    first = _KMSG_RECORD.match(text)
    return text, bool(first and first[1] == oldest[1] and int(oldest[1]))


def _records(descriptor: int) -> Iterator[bytes]:
    for _ in range(_MOST_RECORDS):
        try:
            record = os.read(descriptor, _RECORD_BYTES)
        except BrokenPipeError:  # It was overwritten meanwhile, and the next read goes on.
            continue
        except BlockingIOError:
            return
        if not record:
            return
        yield record


def _from_journal(system: System, boot: str) -> list[Events] | None:
    """To a user who may not read the system's journal, journalctl shows an empty one."""
    journals = (path for pattern in _JOURNALS for path in glob.glob(pattern))
    if not system.live or not any(os.access(path, os.R_OK) for path in journals):
        return None
    command = ["journalctl", "--dmesg", f"--boot={boot}", "--quiet", "--no-pager", "--no-hostname"]
    command.append("--output=short-monotonic")
    try:
        # It also fails where no such boot was kept.
        text = system.run(command, timeout_s=_JOURNAL_WITHIN_S, check=False)
    except (Failed, Refused):
        return None
    return events_in((float(seconds), line) for seconds, line in _JOURNAL_LINE.findall(text))
