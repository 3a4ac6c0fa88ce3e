"""A control group's limit on the drive."""

from nvmetune.causes import commands
from nvmetune.causes.case import Case
from nvmetune.causes.cause import Tried, cause
from nvmetune.causes.evidence import Evidence, Found, RuledOut, Unchecked
from nvmetune.causes.unseen import from_the_devices, hidden
from nvmetune.machine.control_groups import GROUPS
from nvmetune.machine.look.model import Cap, CapKind, Look
from nvmetune.results.answer import Certainty
from nvmetune.units import format_latency, format_number, format_size, join_words

#: The kernel hands a group its share in slices, so a short run can end well above it.
_AT_THE_CAP = (0.85, 1.6)
#: What systemd calls each.
_PROPERTIES = {
    CapKind.READ_BYTES: "IOReadBandwidthMax",
    CapKind.WRITE_BYTES: "IOWriteBandwidthMax",
    CapKind.READS: "IOReadIOPSMax",
    CapKind.WRITES: "IOWriteIOPSMax",
}
_OF_READS = (CapKind.READ_BYTES, CapKind.READS)
_IN_BYTES = (CapKind.READ_BYTES, CapKind.WRITE_BYTES)
_UNITS = (".service", ".scope", ".slice")


@cause(
    "io-cap",
    "a control group's cap",
    seen="`io.max`, `io.latency` and `io.cost.qos` of every control group, for every device in the "
    "stack, held against the rates",
    slows="The programs in that group, and others through the file system's locks",
    remedy="Advice: the command that lifts it",
    tried=Tried.LAB,
)
@from_the_devices
def io_cap(case: Case, look: Look) -> Evidence:
    if look.caps is None:
        return hidden(look, "the control groups")
    if found := [_of_one(case, look, cap) for cap in look.caps]:
        return max(found, key=lambda each: (each.certainty.counts, each.gravity))
    if look.has_hidden_groups:
        return Unchecked("A container hides the control groups above it. Run this on its host.")
    return RuledOut()


def _of_one(case: Case, look: Look, cap: Cap) -> Found:
    if cap.kind not in _PROPERTIES:
        return _without_a_rate(cap)
    way = "reads" if cap.kind in _OF_READS else "writes"
    whom = ", which nvmetune runs in," if cap.binds_us else ""
    evidence = (
        f"The control group {cap.group}{whom} holds {way} on {cap.device} to "
        f"{_rate_text(cap, cap.value)}."
    )
    reached = _rate_reached(case, look, cap)
    least, most = _AT_THE_CAP
    is_met = least * cap.value <= reached <= most * cap.value
    if reached:
        evidence += f" They reached {_rate_text(cap, reached)}."
    estimate = 0.15
    if is_met:
        estimate = 0.95
    elif cap.binds_us:
        estimate = 0.2 if reached else 0.6
    return Found(
        Certainty.MEASURED if is_met else Certainty.POSSIBLE,
        headline=f"A cap holds {way} to {_rate_text(cap, cap.value)}.",
        evidence=evidence,
        advice=f"Somebody chose that cap. {_lifting(look, cap)}",
        estimate=estimate,
    )


def _rate_text(cap: Cap, rate: float) -> str:
    return f"{format_size(rate)}/s" if cap.kind in _IN_BYTES else f"{format_number(rate)} a second"


def _rate_reached(case: Case, look: Look, cap: Cap) -> float:
    """The best that was seen under it, in its own unit. 0 where nothing ran under it."""
    if look.watched:
        return _rate_watched(look, cap)
    if not cap.binds_us or not look.is_folder:  # The helper loads a drive, in a group of its own.
        return 0
    stats = [point.read if cap.kind in _OF_READS else point.write for point in case.points]
    rates = [each.mb_s * 1e6 if cap.kind in _IN_BYTES else each.iops for each in stats if each]
    # Each of an array's members has its own cap, and the page cache takes writes beyond any.
    members = len(look.disks) if any(disk.name == cap.device for disk in look.disks) else 1
    possible = [rate / part for rate in rates for part in {1, members}]
    under_it = [rate for rate in possible if rate <= _AT_THE_CAP[1] * cap.value]
    return max(under_it, default=min(possible, default=0))


def _rate_watched(look: Look, cap: Cap) -> float:
    """The group's own bytes where its programs are named, and else all of the device's."""
    traffic = look.watched
    counts = next((layer.during for layer in look.layers if layer.name == cap.device), None)
    if not traffic or not traffic.seconds or not counts:
        return 0
    is_reads = cap.kind in _OF_READS
    amount = counts.reads if is_reads else counts.writes
    if cap.kind in _IN_BYTES:
        own = [each for each in traffic.sources if each.unit in cap.group.split("/")[1:]]
        moved = [each.read_bytes if is_reads else each.write_bytes for each in own]
        amount = sum(moved) or (counts.read_bytes if is_reads else counts.write_bytes)
    return amount / traffic.seconds


def _lifting(look: Look, cap: Cap) -> str:
    """The kernel's own file works whoever set the cap. A unit would get it again from systemd."""
    if cap.group == "/":
        return "It is this container's, and only its host can lift it."
    number = next((layer.number for layer in look.layers if layer.name == cap.device), "")
    if cap.old_file:
        return f"{commands.writing(f'{number} 0', cap.old_file)} lifts it."
    same = (
        each for each in look.caps or () if (each.group, each.device) == (cap.group, cap.device)
    )
    kinds = [each.kind for each in same if each.kind in _PROPERTIES]
    line = " ".join([number, *(f"{kind}=max" for kind in kinds)])
    advice = f"{commands.writing(line, f'{GROUPS}{cap.group}/io.max')} lifts it"
    if not cap.group.endswith(_UNITS):
        return f"{advice}."
    properties = join_words(_PROPERTIES[kind] for kind in kinds)
    return f"{advice} for now. For good, take {properties} out of that unit."


def _without_a_rate(cap: Cap) -> Found:
    evidence = f"io.cost holds every group on {cap.device} to a model of the drive's speed."
    file = f"{GROUPS}/io.cost.qos"
    if cap.kind is CapKind.LATENCY:
        evidence = (
            f"The kernel holds the siblings of the control group {cap.group} back, to keep its "
            f"latency on {cap.device} under {format_latency(cap.value)}."
        )
        file = f"{GROUPS}{cap.group}/io.latency"
    return Found(
        Certainty.POSSIBLE,
        headline="The kernel rations this drive among control groups.",
        evidence=evidence,
        advice=f"Somebody chose that, in {file}. Ask them whether it suits this drive.",
        estimate=0.25 if cap.binds_us else 0.05,
    )
