"""Causes in what else the machine does: other programs' requests, and swapping."""

from nvmetune.causes import commands
from nvmetune.causes.case import Case
from nvmetune.causes.cause import Tried, cause
from nvmetune.causes.evidence import Evidence, Found, NotApplicable, RuledOut, Unchecked
from nvmetune.causes.unseen import for_root, from_the_devices, hidden
from nvmetune.machine.io_sources import Source
from nvmetune.machine.look.model import Look, Traffic
from nvmetune.results import caveats
from nvmetune.results.answer import Certainty
from nvmetune.units import format_number, format_size, join_words

_NOTABLE_SHARE = 0.1
_NOTABLE_BYTES_S = 2e6
_HEAVY_BUSY_SHARE = 0.5
_HEAVY_BYTES_S = 50e6
_HEAVY_SWAP_BYTES_S = 2e6
_MOST_NAMED = 3
_UNCOUNTED = (
    "The drive's counters (iostats) are off. `nvmetune undo --only iostats` turns them on, if "
    "nvmetune turned them off."
)


@cause(
    "other-io",
    "other programs",
    seen="The drive's counters while nvmetune rests, before and after its load. Programs are named "
    "from /proc/PID/io, and units from `io.stat` and `io.pressure`; other users' programs "
    "through the helper",
    slows="Everything",
    remedy="Advice: wait for the program, or end it",
    tried=Tried.LAB,
)
@from_the_devices
def other_io(case: Case, look: Look) -> Evidence:
    resting = look.watched or look.idle
    if not resting:
        return hidden(look, "the drive's present traffic", "The drive's traffic was not sampled.")
    if found := _beside_our_load(look, resting):
        return found
    if not resting.counts:
        return hidden(look, "the drive's counters", _UNCOUNTED)
    if not resting.is_busy or (look.idle_again and not look.idle_again.is_busy):
        return RuledOut()
    named = _named(look, resting)
    if not named and _has_background_work(look):
        return for_root(look, "other users' I/O, which the array's own work hides")
    if _is_mostly_swap(look, resting):  # That counts for the unit whose pages they are, too.
        return RuledOut()
    shared = [point for point in case.points if point.has(caveats.DRIVE_SHARED)]
    certainty = Certainty.LIKELY if _is_heavy(resting) else Certainty.POSSIBLE
    evidence = _describe(look, resting)
    if len(shared) > 1 and look.idle_again:
        certainty = Certainty.MEASURED
        evidence += f" That went on during {len(shared)} of the tests."
    return _competition(look, certainty, evidence, named, resting)


def _beside_our_load(look: Look, resting: Traffic) -> Found | None:
    """What named programs took of all that the drive moved during the test."""
    during = look.during
    if not look.had_own_load or not during or not during.counts:
        return None
    # A FUSE program works for our own load, and so do the kernel's threads, which have no unit.
    if look.file_system and look.file_system.type.startswith("fuse"):
        return None
    others = [source for source in during.sources if source.unit]
    others_bytes = sum(source.moved_bytes for source in others)
    if look.holds_swap:
        others_bytes -= during.swapped_bytes
    if not others or not during.counts.moved_bytes:
        return None
    share = min(1, others_bytes / during.counts.moved_bytes)
    if share < _NOTABLE_SHARE or others_bytes < _NOTABLE_BYTES_S * during.seconds:
        return None
    evidence = (
        f"Of the {format_size(during.counts.moved_bytes)} that the drive moved during the test, "
        f"{share:.0%} was for other programs."
    )
    named = _with_rates(others, during.seconds, during.bytes_s)
    return _competition(look, Certainty.MEASURED, evidence, named, resting, cost=share)


def _is_heavy(traffic: Traffic) -> bool:
    return traffic.busy_share >= _HEAVY_BUSY_SHARE or traffic.bytes_s >= _HEAVY_BYTES_S


def _has_background_work(look: Look) -> bool:
    btrfs = look.file_system.btrfs if look.file_system else None
    return bool(look.resyncs or (btrfs and btrfs.operation))


def _is_mostly_swap(look: Look, traffic: Traffic) -> bool:
    moved_bytes = traffic.counts.moved_bytes if traffic.counts else 0
    return bool(look.holds_swap) and traffic.swapped_bytes >= moved_bytes / 2


def _describe(look: Look, traffic: Traffic) -> str:
    assert traffic.counts
    when = "While it was watched" if look.watched else "With no test running"
    return (
        f"{when}, the drive was busy {traffic.busy_share:.0%} of the time, with "
        f"{format_number(traffic.counts.requests / traffic.seconds)} requests and "
        f"{format_size(traffic.bytes_s)} a second."
    )


def _named(look: Look, resting: Traffic) -> list[str]:
    """Root's view is the fullest. A program that moved next to nothing is not the one to blame."""
    for traffic in filter(None, (look.seen_by_root, resting, look.idle_again)):
        least_bytes = _NOTABLE_SHARE * resting.bytes_s * traffic.seconds
        if notable := [each for each in traffic.sources if each.moved_bytes >= least_bytes]:
            return _with_rates(notable, traffic.seconds, resting.bytes_s)
    return []


def _with_rates(sources: list[Source], seconds: float, drives_bytes_s: float) -> list[str]:
    """A program's writes count as they enter the page cache, and so can outrun the drive's."""
    most_bytes = max(source.moved_bytes for source in sources)
    named = []
    for source in sources[:_MOST_NAMED]:
        if source.moved_bytes < _NOTABLE_SHARE * most_bytes:
            continue
        bytes_s = source.moved_bytes / (seconds or 1)
        rate = f" at {format_size(bytes_s)}/s" if bytes_s <= drives_bytes_s else ""
        named.append(source.label + rate)
    return named


def _competition(
    look: Look,
    certainty: Certainty,
    evidence: str,
    named: list[str],
    resting: Traffic,
    cost: float | None = None,
) -> Found:
    advice = "Let it finish, or end it, and test again. `nvmetune watch` shows it live."
    if look.watched:
        advice = "If that is not the work that you are waiting for, let it finish, or end it."
    if named:
        evidence += f" Most was for {join_words(named)}."
    elif resting.waiting_units:
        units = join_words(resting.waiting_units[:_MOST_NAMED])
        evidence += f" Meanwhile {units} waited much for I/O, on this drive or another."
    if not named and not look.as_root:
        advice = "No program of yours did that. Let nvmetune check with your password, to name it."
    elif not named:
        advice = (
            "No program shows as its source, so it may be the kernel's own work, such as writing "
            "back a large copy. Wait a minute, and test again."
        )
    return Found(
        certainty,
        headline="Programs keep the drive busy."
        if look.watched
        else "Other programs use the drive.",
        evidence=evidence,
        advice=advice,
        cost=cost,
        estimate=0.5 if certainty.counts else 0.09,
    )


@cause(
    "swapping",
    "swapping",
    seen="Swap on the same disks, and the pages that /proc/vmstat counts as swapped",
    slows="Everything, and programs whose memory is on the drive most",
    remedy="Advice: close programs, or add memory",
    tried=Tried.LAB,
)
@from_the_devices
def swapping(_: Case, look: Look) -> Evidence:
    if look.holds_swap is None:
        return hidden(look, "the swap areas")
    if not look.holds_swap:
        return NotApplicable()
    if not (samples := [each for each in (look.idle, look.during) if each and each.seconds]):
        return hidden(look, "the present swapping", "Swapping was not sampled.")
    # The kernel counts all areas together, so the drive's own counters must bear it out.
    rates = [
        min(each.swapped_bytes, each.counts.moved_bytes) / each.seconds if each.counts else 0
        for each in samples
    ]
    if max(rates) < _HEAVY_SWAP_BYTES_S:
        return RuledOut() if all(each.counts for each in samples) else Unchecked(_UNCOUNTED)
    return Found(
        Certainty.LIKELY if min(rates) >= _HEAVY_SWAP_BYTES_S else Certainty.POSSIBLE,
        headline="The machine is short of memory, and swaps to this drive.",
        evidence=f"It swapped {format_size(max(rates))} a second.",
        advice="Close the programs that hold the most memory, or add more. "
        f"{commands.shown('ps', '-eo', 'rss,comm', '--sort=-rss')} lists them.",
        estimate=0.4,
    )
