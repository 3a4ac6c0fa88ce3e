"""Each drive's queue and power settings."""

from nvmetune.checklist.context import Context
from nvmetune.checklist.finding import NOT_APPLICABLE, OK, UNKNOWN, Outcome
from nvmetune.checklist.rule import Wanted, drive_rule
from nvmetune.machine.attachment import Attachment
from nvmetune.machine.scheduler import read_schedulers
from nvmetune.machine.snapshot import PlacedDrive
from nvmetune_core.system import whole_number

_UNREADABLE = Outcome(UNKNOWN, None, "It cannot be read.")


def _queue_rule(name: str, title: str, *, value: str, writes: str, why: str, cost: str) -> None:
    @drive_rule(name, title, wanted=Wanted.exactly(value), writes=writes, why=why, cost=cost)
    def judge(context: Context, placed: PlacedDrive, wanted: Wanted) -> Outcome:
        if not placed.routes:
            return Outcome(NOT_APPLICABLE, "no namespace")
        readout = context.read_out(name, wanted.value, placed.routes)
        return readout.outcome() if readout.readings else _UNREADABLE


@drive_rule(
    "scheduler",
    "I/O scheduler",
    wanted=Wanted.exactly("none"),
    writes="queue/scheduler; undo also restores nr_requests, which the switch resets",
    why="An NVMe drive orders its own work, and a scheduler adds CPU time and a lock. But a "
    "scheduler can let reads pass writes, which helps swap, and on some drives a desktop during a "
    "copy. So workstation wants the one that prove has measured to be best, and until then none.",
    cost="With none, I/O priorities (ionice) no longer apply.",
)
def scheduler(context: Context, placed: PlacedDrive, wanted: Wanted) -> Outcome:
    if not placed.routes:
        return Outcome(NOT_APPLICABLE, "no namespace")
    if not (schedulers := read_schedulers(context.system, placed.routes)):
        return _UNREADABLE
    if not (free := [each.route for each in schedulers if not each.is_needed]):
        advice = "A zoned drive can need its scheduler to keep writes in order."
        return Outcome(NOT_APPLICABLE, "zoned, so left alone", advice)
    return context.read_out("scheduler", wanted.value, free).outcome()


_queue_rule(
    "nr-requests",
    "Queue length",
    value="64",
    writes="queue/nr_requests",
    why="A short queue keeps a burst of page-outs from delaying a page that is awaited.",
    cost="Other work on this drive gets a short queue too.",
)
_queue_rule(
    "max-sectors",
    "Largest request",
    value="32",
    writes="queue/max_sectors_kb",
    why="Large page-outs are split, so that a page that is awaited can pass between them.",
    cost="Large files on this drive are read and written more slowly.",
)
_queue_rule(
    "iostats",
    "I/O accounting (iostats)",
    value="0",
    writes="queue/iostats",
    why="Counting every request costs CPU time that shows at millions of IOPS.",
    cost="iostat and other disk monitors show nothing for this drive.",
)
_queue_rule(
    "nomerges",
    "Request merging (nomerges)",
    value="2",
    writes="queue/nomerges",
    why="Random requests never merge, so looking for neighbours is wasted. 2 stops the search.",
    cost="Buffered sequential work can get slower.",
)
_queue_rule(
    "rq-affinity",
    "Completion CPU (rq_affinity)",
    value="0",
    writes="queue/rq_affinity",
    why="0 completes a request where its interrupt arrives, and spares waking another CPU.",
    cost="With fewer queues than CPUs, completions can crowd on some of them.",
)


@drive_rule(
    "apst",
    "Drive power saving (APST)",
    wanted=Wanted.exactly("off"),
    writes="the controller's pm_qos_latency_tolerance_us",
    kernels="4.11 on",
    why="After a short pause the drive falls asleep, and the next request waits up to tens of "
    "milliseconds for it.",
    cost="The idle drive takes more power and runs warmer, which shortens battery life.",
    costs_battery=True,
)
def apst(context: Context, placed: PlacedDrive, wanted: Wanted) -> Outcome:
    readout = context.read_out("apst", wanted.value, placed.working_routes[:1])
    if not readout.readings:
        return Outcome(NOT_APPLICABLE, "not offered by this drive")
    reading = readout.readings[0]
    limit_us = whole_number(reading)
    limit = f", waking in up to {limit_us / 1000:g} ms" if limit_us else ""
    return readout.outcome({reading: "off" if reading == "0" else f"on{limit}"})


@drive_rule(
    "aspm",
    "Link power saving (ASPM)",
    wanted=Wanted.exactly("off"),
    writes="the link's l0s_aspm and l1_aspm",
    kernels="5.5 on",
    why="An idle PCIe link sleeps, and waking it delays the next request.",
    cost="More power at idle, and shorter battery life. The drive may also take another path "
    "through suspend: it is then shut down, and reset on resume, which some laptops handle badly.",
    costs_battery=True,
)
def aspm(context: Context, placed: PlacedDrive, wanted: Wanted) -> Outcome:
    readout = context.read_out("aspm", wanted.value, placed.working_routes[:1])
    if readout.readings:
        return readout.outcome()._replace(current="on" if readout.edits else "off")
    if (
        not placed.drive.pci
        or not placed.routes
        or placed.placement.attachment is Attachment.VIRTUAL
    ):
        return Outcome(NOT_APPLICABLE, "no link to control")
    if "[performance]" in (context.system.read("/sys/module/pcie_aspm/parameters/policy") or ""):
        return Outcome(OK, "off by the kernel's policy")
    advice = "The link has no ASPM, or the firmware keeps control."
    # A laptop's BIOS seldom offers it, and there it would cost battery for good.
    if context.machine.platform.x86 and not context.machine.is_laptop:
        advice += ' In the BIOS, turn "PCIe ASPM" off.'
    return Outcome(UNKNOWN, None, advice)
