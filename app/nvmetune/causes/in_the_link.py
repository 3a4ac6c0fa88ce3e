"""Causes on the way to the drive: a USB bridge, errors on the link, and a drive that drops out."""

from nvmetune.causes import commands, symptoms
from nvmetune.causes.case import Case
from nvmetune.causes.cause import Tried, cause
from nvmetune.causes.evidence import Evidence, Found, NotApplicable, RuledOut, Unchecked
from nvmetune.causes.unseen import for_root, from_the_devices, from_the_drives, hidden
from nvmetune.machine.look.model import DriveLook, Layer, LoggedTrouble, Look, UsbLink
from nvmetune.results.answer import Certainty
from nvmetune.units import count, format_duration, format_number, join_words
from nvmetune_core.machine.kernel_log import Trouble

#: What a link of so many Mbit/s carries in practice, in MB/s, and its name.
_USB = {
    12: (1, "USB 1"),
    480: (42, "USB 2"),
    5000: (450, "USB 3 at 5 Gb/s"),
    10_000: (1050, "USB 3 at 10 Gb/s"),
    20_000: (2050, "USB 3 at 20 Gb/s"),
}
_USB_2_MBIT = 480
_AT_THE_LINK = 0.8
_QUEUEING_GAIN = 1.3
_MANY_ERRORS = 10
#: A sound link sees a corrected error now and then, as when it wakes.
_MANY_ERRORS_AN_HOUR = 60
_RECENT_S = 3600
_LONG_AGO_S = 14 * 86400
#: Each for one and for several.
_FREEZES = {
    Trouble.CONTROLLER_DOWN: ("drop-out", "drop-outs"),
    Trouble.TIMEOUT: ("timeout", "timeouts"),
    Trouble.LOST_INTERRUPT: ("lost interrupt", "lost interrupts"),
    Trouble.USB_ABORT: ("aborted USB command", "aborted USB commands"),
    Trouble.USB_RESET: ("USB reset", "USB resets"),
}
#: The kernel also resets a sound USB device, after a suspend.
_FEWEST_USB_RESETS = 5


@cause(
    "usb-link",
    "the USB link",
    seen="The USB device's `speed` and its interface's driver, held against the best rate",
    slows="Everything; without UAS, small requests most",
    remedy="Advice: another port, cable or enclosure",
    tried=Tried.LAB,
)
@from_the_devices
def usb_link(case: Case, look: Look) -> Evidence:
    links = [(disk, disk.usb) for disk in look.disks if disk.usb]
    if not links:
        return NotApplicable()
    disk, link = min(links, key=lambda each: each[1].speed_mbit or 0)
    if link.speed_mbit not in _USB:
        return hidden(look, "the USB link's speed")
    if found := _slow_usb(case, look, disk, link):
        return found
    for disk, link in links:
        if link.driver == "usb-storage":
            return _unqueued_usb(case, disk, link)
    return RuledOut() if case.points else Unchecked("Only a load shows whether it is full.")


def _slow_usb(case: Case, look: Look, disk: Layer, link: UsbLink) -> Found | None:
    ceiling_mb_s, name = _USB[link.speed_mbit or 0]
    best_mb_s = max((point.mb_s for point in symptoms.plain_points(case)), default=0)
    is_full = best_mb_s >= _AT_THE_LINK * ceiling_mb_s * len(look.disks)
    is_usb_2 = (link.speed_mbit or 0) <= _USB_2_MBIT
    if not is_full and not is_usb_2:
        return None
    evidence = f"{disk.name} is connected by {name}, which carries about {ceiling_mb_s:,} MB/s."
    certainty = Certainty.POSSIBLE
    if best_mb_s:
        evidence += f" The best rate was {format_number(best_mb_s)} MB/s."
        certainty = Certainty.MEASURED if is_full else Certainty.LIKELY
    advice = "Only a faster port and enclosure, or a slot inside the machine, gives more."
    if is_usb_2:
        advice = "Plug it into a USB 3 port, with a USB 3 cable and no hub between."
    return Found(
        certainty,
        headline=f"Its USB link holds the drive to about {ceiling_mb_s:,} MB/s.",
        evidence=evidence,
        advice=advice,
        estimate=0.9 if is_usb_2 else 0.5,
    )


def _unqueued_usb(case: Case, disk: Layer, link: UsbLink) -> Found:
    single = symptoms.small_and_single(case, "randread")
    deep = symptoms.best(case, "randread")
    symptom = None
    was_tried_deep = any(p.workload == "randread" and p.depth > 1 for p in case.points)
    if single and deep and was_tried_deep and deep.iops < _QUEUEING_GAIN * single.iops:
        symptom = f"Small reads stayed at {format_number(deep.iops)} a second in a deep queue."
    return Found(
        symptoms.certainty_with(symptom),
        headline="The USB bridge takes only one request at a time.",
        evidence=symptoms.with_symptom(
            f"{disk.name} (bridge {link.product}) is driven by usb-storage, and not by uas.",
            symptom,
        ),
        advice="Update the enclosure's firmware, or use one that speaks UAS. Linux turns UAS off "
        "for bridges that are known to fail with it, so do not force it.",
        estimate=0.4,
    )


@cause(
    "pcie-errors",
    "errors on the PCIe link",
    seen="The error counters (AER) of the drive and of each port above it, before and after the "
    "load, and the kernel's log",
    slows="Everything, as packets are sent again",
    remedy="`aspm` where the link saves power; else advice to reseat the drive",
    tried=Tried.LAB,
)
@from_the_drives
def pcie_errors(case: Case, look: Look) -> Evidence:
    drives = [drive for drive in look.drives if drive.pci_addresses]
    found = [each for drive in drives if (each := _link_errors_of(case, look, drive))]
    if found:
        return max(found, key=lambda each: (each.certainty.counts, each.gravity))
    if all(drive.link_errors for drive in drives):
        return RuledOut() if drives else NotApplicable()
    if all(drive.is_virtual for drive in drives):
        return NotApplicable()
    reason = "This link does not count its errors. A BIOS may offer that as AER."
    return hidden(look, "the link's error counters", reason)


def _link_errors_of(case: Case, look: Look, drive: DriveLook) -> Found | None:
    logged = [t for t in _logged(look, Trouble.LINK_ERROR) if t.drive == drive.name]
    worst = max(drive.link_errors, key=lambda each: (each.new, each.total), default=None)
    if worst and worst.total:
        total = worst.total
        new = worst.new
        where = "the drive" if worst.address == drive.pci_addresses[-1] else "its port"
        evidence = (
            f"On the link of {drive.name}, {where} ({worst.address}) has counted "
            f"{count(worst.corrected, 'corrected error')} and {worst.uncorrected:,} uncorrected "
            "since the boot."
        )
    elif logged:
        total = sum(each.times for each in logged if each.ago_s is not None)
        new = sum(each.new for each in logged)
        evidence = f"The kernel logged {_tally(logged, 'error')} on the link of {drive.name}."
    else:
        return None
    if new:
        evidence += f" {new:,} came during the test."
    hours = max(1, (look.uptime_s or 0) / 3600)
    is_many = new >= _MANY_ERRORS or total / hours >= _MANY_ERRORS_AN_HOUR
    advice = "Reseat the drive. If they go on, set its slot to a lower PCIe generation in the BIOS."
    if fix := case.offers("aspm"):
        advice = (
            f"Links often err as they wake. {commands.applying(look, fix)} keeps this one awake, "
            "at some cost in power. If the errors go on, reseat the drive."
        )
    return Found(
        Certainty.LIKELY if is_many else Certainty.POSSIBLE,
        headline="The drive's PCIe link has errors.",
        evidence=evidence,
        advice=advice,
        fix=fix,
        estimate=0.4 if is_many else 0.15,
    )


def _logged(look: Look, *troubles: Trouble) -> list[LoggedTrouble]:
    return [each for each in (look.log.troubles if look.log else ()) if each.trouble in troubles]


def _tally(logged: list[LoggedTrouble], noun: str) -> str:
    return join_words(
        f"{count(each.times, noun)} in {'the last' if each.ago_s is None else 'this'} boot"
        for each in logged
    )


@cause(
    "resets",
    "timeouts and resets",
    seen="The kernel's log of this boot and the last, for this drive's slot or USB port",
    slows="Everything, in freezes of 30 s and more",
    remedy="`apst`, then `aspm`; for USB, advice",
    tried=Tried.LAB,
)
@from_the_devices
def resets(case: Case, look: Look) -> Evidence:
    if not look.drives and not any(disk.usb for disk in look.disks):
        return NotApplicable()
    if not look.log:
        return for_root(look, "the kernel's log")
    logged = [
        each
        for each in _logged(look, *_FREEZES)
        if each.trouble is not Trouble.USB_RESET or each.new or each.times >= _FEWEST_USB_RESETS
    ]
    if not logged:
        return RuledOut() if look.log.has_last_boot else for_root(look, "the last boot's log")
    ago_s = min((each.ago_s for each in logged if each.ago_s is not None), default=None)
    is_awake = bool(look.drives) and all(drive.apst_limit_us == 0 for drive in look.drives)
    certainty = Certainty.LIKELY
    if any(each.new for each in logged):
        certainty = Certainty.MEASURED
    elif ago_s is not None and ago_s > _LONG_AGO_S:
        certainty = Certainty.POSSIBLE
    elif is_awake and (ago_s is None or ago_s > _RECENT_S):
        certainty = Certainty.POSSIBLE  # They may have come before the cure.
    advice, fix = _cure_for_freezes(case, look, {each.trouble for each in logged})
    return Found(
        certainty,
        headline="The drive has stopped answering, which freezes whatever uses it.",
        evidence=_story_of(logged, ago_s),
        advice=advice,
        fix=fix,
        estimate=0.8,
    )


def _story_of(logged: list[LoggedTrouble], ago_s: float | None) -> str:
    parts = []
    for each in logged:
        boot = "the last boot" if each.ago_s is None else "this boot"
        parts.append(f"{count(each.times, *_FREEZES[each.trouble])} of {each.drive} in {boot}")
    story = f"The kernel logged {join_words(parts)}."
    if new := sum(each.new for each in logged):
        return f"{story} {new:,} came during the test."
    if ago_s is None:
        return story
    return f"{story} The machine has run for {format_duration(ago_s)} since the latest."


def _cure_for_freezes(case: Case, look: Look, troubles: set[Trouble]) -> tuple[str, str | None]:
    """The advice, and the fix."""
    links = [disk.usb for disk in look.disks if disk.usb]
    fix = None
    if Trouble.USB_ABORT in troubles and links:
        advice = (
            "Update the enclosure's firmware. Until then, the kernel argument "
            f"`usb-storage.quirks={links[0].product}:u` avoids UAS, at a cost in speed."
        )
    elif Trouble.USB_RESET in troubles:
        advice = "Try another cable, and a port or a hub with more power."
    elif troubles == {Trouble.LOST_INTERRUPT}:
        advice = "The drive had answered, so suspect the platform: update the BIOS and the kernel."
    elif fix := case.offers("apst", "aspm"):
        what = "drive" if fix == "apst" else "link"
        advice = (
            f"Power saving is the usual cause. {commands.applying(look, fix)} keeps the {what} "
            "awake, at a cost in power and heat. Add `--persist`, and see whether they stop."
        )
    else:
        advice = (
            "No power saving is left to turn off here. If they go on, back up your data, then "
            "update the drive's firmware and check its seating and its power supply."
        )
    return advice, fix
