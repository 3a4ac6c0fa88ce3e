"""Causes that make each request cost more CPU time."""

from nvmetune.causes import commands, symptoms
from nvmetune.causes.case import Case
from nvmetune.causes.cause import Tried, cause
from nvmetune.causes.evidence import Evidence, Found, NotApplicable, RuledOut
from nvmetune.causes.unseen import for_root, from_a_look, from_the_drives, hidden
from nvmetune.machine.look.model import DriveLook, Look, Sight
from nvmetune.results.answer import Certainty
from nvmetune.units import count, join_words
from nvmetune_core.machine.kernel_log import Trouble

#: Reading one of these takes a trip to the chipset, of about a microsecond.
_SLOW_CLOCKS = ("hpet", "acpi_pm")
_FAST_CLOCKS = ("tsc", "kvm-clock")
_CLOCK_FILE = "/sys/devices/system/clocksource/clocksource0/current_clocksource"
_LAZY_AT_RUN_TIME_SINCE = (5, 15)


@cause(
    "governor",
    "the CPU's governor",
    seen="Each CPU's governor and energy preference. One that raises the clock under load is named "
    "only where the cores were full",
    slows="Small requests",
    remedy="`governor`",
    tried=Tried.LAB,
)
@from_a_look
def governor(case: Case, look: Look) -> Evidence:
    processor = look.processor
    if not processor.governors:
        return NotApplicable()
    fix = case.offers("governor")
    symptom = symptoms.cpu_is_the_limit(case)
    if not processor.is_held_down and not (fix and symptom):
        return RuledOut()
    evidence = f"The CPU's governor is {join_words(processor.governors)}"
    if processor.preferences:
        evidence += f", with the energy preference {join_words(processor.preferences)}"
    evidence += ", which keeps its clock low." if processor.is_held_down else "."
    advice = "Choose Performance in the power menu. That takes more power."
    if fix:
        advice = f"{commands.applying(look, fix)} raises it, at a cost in power and battery life."
    return Found(
        symptoms.certainty_with(symptom if processor.is_held_down else None),
        headline="The CPU is saving power, and so handles requests more slowly.",
        evidence=symptoms.with_symptom(evidence, symptom),
        advice=advice,
        fix=fix,
        estimate=0.25 if processor.is_held_down else 0.02,
    )


@cause(
    "iommu-strict",
    "a strict IOMMU",
    seen="The `type` of the drive's IOMMU group, and full cores on small reads",
    slows="Small requests in a deep queue",
    remedy="Advice: lazy mode, but not for an external drive. Passthrough is never offered",
    tried=Tried.LAB,
)
@from_the_drives
def iommu_strict(case: Case, look: Look) -> Evidence:
    for drive in look.drives:
        if drive.iommu_type == "DMA":
            symptom = symptoms.cpu_is_the_limit(case)
            return Found(
                symptoms.certainty_with(symptom),
                headline="The IOMMU's strict mode adds CPU time to every request.",
                evidence=symptoms.with_symptom(
                    f"The IOMMU group of {drive.name} is of the type DMA, so each request waits "
                    "for its mapping to be withdrawn.",
                    symptom,
                ),
                advice=_about_lazy_mode(look, drive),
                estimate=0.2,
            )
    unread = [drive for drive in look.drives if drive.pci_addresses and not drive.iommu_type]
    if any(drive.iommu_group or look.sight is Sight.SANDBOX for drive in unread):
        return hidden(look, "the IOMMU's mode")
    return RuledOut() if any(drive.iommu_type for drive in look.drives) else NotApplicable()


def _about_lazy_mode(look: Look, drive: DriveLook) -> str:
    if drive.is_external:
        return "Leave it so: strict mode protects the machine from a device that is plugged in."
    price = "A device can then reach memory for a moment after it was freed."
    lasting = "the kernel argument `iommu.strict=0`"
    if not drive.iommu_group or (look.kernel_version or (0, 0)) < _LAZY_AT_RUN_TIME_SINCE:
        return f"Restart with {lasting}. {price}"
    command = commands.writing("DMA-FQ", f"/sys/kernel/iommu_groups/{drive.iommu_group}/type")
    return f"{command} makes it lazy until a restart, and {lasting} for good. {price}"


@cause(
    "clocksource",
    "a slow clock",
    seen="`current_clocksource` is hpet or acpi_pm",
    slows="Small requests, each of which reads the clock several times",
    remedy="Advice: the TSC, only where the kernel still trusts it",
    tried=Tried.LAB,
)
@from_a_look
def clocksource(case: Case, look: Look) -> Evidence:
    processor = look.processor
    if not processor.clock_source:
        return hidden(look, "the kernel's clock source")
    if processor.clock_source not in _SLOW_CLOCKS:
        return RuledOut()
    advice = (
        "The kernel offers no faster one, usually since it found the TSC unstable. A BIOS update "
        "may cure that. Do not force it, which would break timekeeping."
    )
    if fast := next((name for name in _FAST_CLOCKS if name in processor.clock_sources), None):
        advice = (
            f"The kernel trusts {fast} here: {commands.writing(fast, _CLOCK_FILE)} changes to it. "
            "For good, drop any `clocksource=` from the kernel's arguments."
        )
    symptom = symptoms.cpu_is_the_limit(case)
    return Found(
        symptoms.certainty_with(symptom),
        headline="The kernel reads a slow clock for every request.",
        evidence=symptoms.with_symptom(f"The clock source is {processor.clock_source}.", symptom),
        advice=advice,
        estimate=0.35,
    )


@cause(
    "swiotlb",
    "bounce buffers",
    seen="The kernel argument `swiotlb=force`, and `swiotlb buffer is full` in the kernel's log",
    slows="Everything, as all data is copied once more",
    remedy="Advice: a larger buffer",
    tried=Tried.MADE_UP,
)
@from_the_drives
def swiotlb(case: Case, look: Look) -> Evidence:
    logged = look.log.troubles if look.log else []
    full = [t for t in logged if t.trouble is Trouble.BOUNCE_BUFFER_FULL and t.ago_s is not None]
    if full:
        return Found(
            Certainty.LIKELY if any(each.new for each in full) else Certainty.POSSIBLE,
            headline="The drive's data is copied through a buffer that runs full.",
            evidence=f"The kernel found its bounce buffer full for {full[0].drive} "
            f"{count(full[0].times, 'time')} in this boot.",
            advice="Restart with the kernel argument `swiotlb=262144`. The buffer then takes "
            "512 MiB of memory.",
            estimate=0.4,
        )
    if look.bounces_all_io:
        symptom = symptoms.large_reads_fall_short(case)
        return Found(
            symptoms.certainty_with(symptom),
            headline="All of the drive's data is copied through a buffer.",
            evidence=symptoms.with_symptom("The kernel was started with swiotlb=force.", symptom),
            advice="Unless this machine needs it, as a confidential guest does, drop that "
            "argument and restart.",
            estimate=0.3,
        )
    return RuledOut() if look.log else for_root(look, "the kernel's log")
