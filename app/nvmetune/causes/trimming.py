"""Too little TRIM, and too much."""

from nvmetune.causes import commands, symptoms
from nvmetune.causes.case import Case
from nvmetune.causes.cause import Tried, cause
from nvmetune.causes.evidence import Evidence, Found, NotApplicable, RuledOut, Unchecked
from nvmetune.causes.unseen import from_the_file_system, hidden
from nvmetune.machine.disk_counts import add_up
from nvmetune.machine.look.model import FileSystem, Layer, Look
from nvmetune.units import count, format_latency, format_size, sentence
from nvmetune_core.machine.blocks import BlockKind
from nvmetune_core.machine.trim_timer import TRIM_TIMER, TimerState

#: The timer has had its turn by then.
_OVER_A_WEEK_S = 8 * 86400
#: These discard in the background by themselves, and hold nothing up.
_GENTLE = ("f2fs", "bcachefs")
_MUCH_OF_THE_TIME = 0.25
_LONG_DISCARD_MS = 5
_HEADLINE = "The drive is never told which blocks are free, so its writes slow down over time."


def _discards(file_system: FileSystem) -> bool:
    return any(option.startswith("discard") for option in file_system.options)


def _blocker(look: Look) -> Layer | None:
    """The lowest layer that takes no discards, above one that does or is a USB bridge."""
    for layer in reversed(look.layers):
        if layer.passes_discards is not False:
            continue
        if (layer.usb and not layer.rotates) or _is_over_discards(look, layer):
            return layer
    return None


def _is_over_discards(look: Look, layer: Layer) -> bool:
    """A partition has no queue of its own, and is as its disk."""
    below = look.directly_below(layer)
    for partition in [each for each in below if each.kind is BlockKind.PARTITION]:
        below += look.directly_below(partition)
    return any(each.passes_discards for each in below)


@cause(
    "no-trim",
    "a lack of TRIM",
    seen="`discard_max_bytes` of every layer; then the mount's options, fstrim.timer, cron and "
    "/etc/fstab. Through the helper, what the drive counts as in use",
    slows="Writes, more as the drive fills with deleted data",
    remedy="`trim-timer`; advice for a trim now, and for an encrypted volume",
    tried=Tried.LAB,
)
@from_the_file_system
def no_trim(case: Case, look: Look, file_system: FileSystem) -> Evidence:
    if not look.disks or any(disk.passes_discards is None for disk in look.disks):
        return hidden(look, "whether the drive takes TRIM")
    if "ro" in file_system.options:
        return NotApplicable()
    if blocker := _blocker(look):
        return _blocked(case, look, file_system, blocker)
    if bridged := [disk for disk in look.disks if disk.usb and not disk.passes_discards]:
        return Unchecked(
            f"{bridged[0].name} takes no TRIM, and claims to be a spinning disk. If it is an SSD, "
            "its USB bridge hides both, and newer firmware may cure that."
        )
    if not any(disk.passes_discards for disk in look.disks):
        return NotApplicable()
    if file_system.type == "zfs":
        return Unchecked("ZFS trims by its own settings, which `zpool get autotrim` shows.")
    if _discards(file_system):
        return RuledOut()
    if not look.trimming:
        return hidden(look, "systemd's timers")
    if look.trimming.by_cron:
        return RuledOut()
    if look.trimming.timer is not TimerState.ON:
        return _untimed(case, look, file_system, look.trimming.timer)
    if file_system.is_in_fstab is not False:
        return RuledOut()
    return _unlisted(case, look, file_system)


def _found(
    case: Case, look: Look, *, evidence: str, advice: str, estimate: float, fix: str | None = None
) -> Found:
    symptom = symptoms.writes_fall_short(case)
    used = [drive.health.used_bytes for drive in look.drives if drive.health]
    file_system = look.file_system
    if len(used) == 1 and used[0] and file_system and file_system.size_bytes:
        in_files = file_system.size_bytes - (file_system.free_bytes or 0)
        evidence += (
            f" The whole drive counts {format_size(used[0])} as in use, and this file system "
            f"{format_size(max(0, in_files))}."
        )
    return Found(
        symptoms.certainty_with(symptom),
        headline=_HEADLINE,
        evidence=symptoms.with_symptom(evidence, symptom),
        advice=advice,
        fix=fix,
        estimate=estimate,
    )


def _trim_now(file_system: FileSystem) -> str:
    command = commands.as_root("fstrim", "-v", file_system.mount_point)
    return f"{command} trims it now, after which deleted files cannot be recovered."


def _blocked(case: Case, look: Look, file_system: FileSystem, blocker: Layer) -> Found:
    advice = "Only another layout of the layers lets it through."
    if blocker.usb:
        advice = "Update the enclosure's firmware. Forcing TRIM on a bridge can destroy data."
    elif blocker.kind is BlockKind.RAID:
        advice = "Linux keeps TRIM off RAID 4, 5 and 6, since some drives would spoil the parity."
    elif blocker.kind is BlockKind.ENCRYPTED:
        advice = _allowing_discards(look, file_system, blocker)
    elif blocker.kind is BlockKind.LVM:
        advice = (
            "If the layer below it has only just allowed TRIM, make that last, and restart: a "
            "volume learns of it when it is activated. Otherwise its type blocks it, as a "
            "snapshot does."
        )
    evidence = sentence(f"{blocker.title} does not pass TRIM on to the drive")
    return _found(case, look, evidence=evidence, advice=advice, estimate=0.12)


def _allowing_discards(look: Look, file_system: FileSystem, volume: Layer) -> str:
    price = "Whoever gets the drive can then see which blocks are free, though not what they held."
    if volume.crypt and volume.crypt.has_integrity:
        return "A volume with integrity protection cannot allow it."
    if command := commands.refreshing(volume, "allow_discards"):
        then = "Then"
        # It keeps the limits that it was activated with, even through `lvchange --refresh`.
        if any(each.kind is BlockKind.LVM for each in look.layers[: look.layers.index(volume)]):
            then = "Make it last, and restart, so that the LVM volume above learns of it. Then"
        return (
            f"{command} lets it through, and asks for your passphrase. {price} "
            f"{commands.how_a_refresh_lasts(volume)} {then} {_trim_now(file_system)}"
        )
    if not volume.crypt and volume.crypt_type.startswith("LUKS"):
        return (
            f"cryptsetup can let it through. {price} The command must repeat the flags in force, "
            "which only root can read: let nvmetune check with your password."
        )
    return f"Open the volume with `--allow-discards`. {price}"


def _untimed(case: Case, look: Look, file_system: FileSystem, timer: TimerState) -> Found:
    state = {TimerState.OFF: "is off", TimerState.MASKED: "is masked"}.get(timer, "is missing")
    advice = "Have cron run `fstrim --all` once a week."
    if fix := case.offers("trim-timer"):
        advice = f"{commands.applying(look, fix)} turns the weekly TRIM on."
    elif timer is TimerState.MASKED:
        unmask = commands.as_root("systemctl", "unmask", TRIM_TIMER)
        enable = commands.as_root("systemctl", "enable", "--now", TRIM_TIMER)
        advice = f"Unless it was masked for a reason, run {unmask} and {enable}."
    if file_system.is_in_fstab is False and timer is not TimerState.ABSENT:
        advice += " It only covers what /etc/fstab lists, and this file system is not there."
    return _found(
        case,
        look,
        evidence=f"{TRIM_TIMER} {state}, and {file_system.mount_point} is mounted without discard.",
        advice=f"{advice} {_trim_now(file_system)}",
        fix=fix,
        estimate=0.03,
    )


def _unlisted(case: Case, look: Look, file_system: FileSystem) -> Evidence:
    skipped = (
        f"{TRIM_TIMER} is on, but only covers what /etc/fstab lists, and "
        f"{file_system.mount_point} is not there."
    )
    counts = [disk.counts for disk in look.disks]
    uptime_s = look.uptime_s or 0
    if uptime_s < _OVER_A_WEEK_S or any(each is None or each.discards for each in counts):
        return Unchecked(f"{skipped} {_trim_now(file_system)}")
    days = count(int(uptime_s // 86400), "day")
    evidence = f"{skipped} The drive has had no TRIM, and the machine has been up for {days}."
    return _found(case, look, evidence=evidence, advice=_trim_now(file_system), estimate=0.03)


@cause(
    "continuous-discard",
    "continuous discard",
    seen="The mount option `discard`, but not btrfs's `discard=async`, and the time that the "
    "drive spent on discards",
    slows="Everything, while files are deleted",
    remedy="Advice: a remount, with the weekly TRIM in its place",
    tried=Tried.LAB,
)
@from_the_file_system
def continuous_discard(case: Case, look: Look, file_system: FileSystem) -> Evidence:
    is_continuous = bool({"discard", "discard=sync"}.intersection(file_system.options))
    if not is_continuous or file_system.type in _GENTLE:
        return RuledOut()
    if any(layer.passes_discards is False for layer in look.layers[:2]):
        return RuledOut()  # None is ever sent.
    place = file_system.mount_point
    evidence = f"{place} is mounted with discard, so each delete sends TRIM at once."
    counts = add_up(disk.counts for disk in look.disks if disk.counts)
    if counts.discards:
        mean = format_latency(1000 * counts.discard_ms / counts.discards)
        evidence += f" The drive has had {counts.discards:,}, which took {mean} each."
    symptom = _discards_take_long(look)
    return Found(
        symptoms.certainty_with(symptom),
        headline="Deleting files here can stall the drive.",
        evidence=symptoms.with_symptom(evidence, symptom),
        advice=_without_continuous_discard(case, look, file_system),
        estimate=0.2,
    )


def _discards_take_long(look: Look) -> str | None:
    """Our own load's are left out, since it deletes its files."""
    for traffic in filter(None, (look.idle, look.watched)):
        counts = traffic.counts
        if not counts or not counts.discards or not traffic.seconds:
            continue
        is_slow = counts.discard_ms / counts.discards >= _LONG_DISCARD_MS
        if is_slow and counts.discard_ms / 1000 >= _MUCH_OF_THE_TIME * traffic.seconds:
            return (
                f"In {traffic.seconds:.0f} s, {count(counts.discards, 'discard')} took "
                f"{format_latency(1000 * counts.discard_ms)} together."
            )
    return None


def _without_continuous_discard(case: Case, look: Look, file_system: FileSystem) -> str:
    place = file_system.mount_point
    lasts = "until it is mounted again; for good, change the option where it is set"
    if file_system.type == "btrfs":
        command = commands.as_root("mount", "-o", "remount,discard=async", place)
        return f"{command} moves that into the background, {lasts}."
    advice = "Mount it again without that option: this file system cannot drop it in a remount."
    if file_system.type.startswith("ext"):
        advice = (
            f"{commands.as_root('mount', '-o', 'remount,nodiscard', place)} ends that, {lasts}."
        )
    if fix := case.offers("trim-timer"):
        return f"First let {commands.applying(look, fix)} trim once a week instead. {advice}"
    return f"{advice} The weekly {TRIM_TIMER} must then do the trimming."
