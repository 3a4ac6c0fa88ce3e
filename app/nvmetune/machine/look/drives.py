"""Each NVMe controller under a target: its link's errors, its IOMMU and what it says of itself."""

from nvmetune.machine.attachment import Attachment, BridgeRole
from nvmetune.machine.counters import read_link_counters
from nvmetune.machine.drive_logs import TEMPERATURE_BIT, alarms_in, parse_health, parse_used_bytes
from nvmetune.machine.look.model import DriveFeatures, DriveHealth, DriveLook, LinkErrors
from nvmetune.machine.look.reading import read_count
from nvmetune.machine.snapshot import PlacedDrive
from nvmetune_core.machine.drives import Drive
from nvmetune_core.system import System

_LARGEST = 2**62
_COALESCING_STEP_US = 100


def read_drive(system: System, placed: PlacedDrive) -> DriveLook:
    drive = placed.drive
    is_tunnelled = any(role is BridgeRole.THUNDERBOLT for _, role in placed.placement.hops)
    look = DriveLook(
        name=drive.name,
        pci_addresses=[device.address for device in drive.pci_path],
        is_virtual=placed.placement.attachment is Attachment.VIRTUAL,
        is_external=is_tunnelled or any(device.removable for device in drive.pci_path),
        apst_limit_us=read_count(system, f"{drive.folder}/power/pm_qos_latency_tolerance_us"),
        link_errors=read_link_errors(system, drive),
    )
    if (host_memory := system.read_int(f"{drive.folder}/hmb")) is not None:
        look.has_host_memory = bool(host_memory)
    if drive.pci:
        group = system.link_name(f"{drive.pci.folder}/iommu_group") or ""
        look.iommu_group = group if group.isdecimal() else ""
        look.iommu_type = system.read(f"{drive.pci.folder}/iommu_group/type") or ""
    return look


def read_link_errors(system: System, drive: Drive) -> list[LinkErrors]:
    """Either end of a link may do the counting, so the ports above the drive are asked too."""
    found = []
    for device in drive.pci_path:
        if counts := read_link_counters(system, device):
            corrected = counts.pop("pcie_correctable_errors", 0)
            found.append(LinkErrors(device.address, corrected, uncorrected=sum(counts.values())))
    return found


def health_in(pages: tuple[bytes, bytes]) -> DriveHealth | None:
    if not (health := parse_health(pages[0])):
        return None
    used_bytes = parse_used_bytes(pages[1])
    return DriveHealth(
        alarms=alarms_in(health.critical_warning_bits & ~TEMPERATURE_BIT),
        media_errors=min(health.media_errors, _LARGEST),
        life_used_percent=health.life_used_percent,
        throttlings=health.thermal_throttlings,
        used_bytes=used_bytes and min(used_bytes, _LARGEST),
    )


def features_in(words: tuple[int | None, int | None]) -> DriveFeatures:
    write_cache, coalescing = words
    features = DriveFeatures()
    if write_cache is not None:
        features.write_cache_on = bool(write_cache & 1)
    if coalescing is not None:
        features.coalescing_us = (coalescing >> 8 & 0xFF) * _COALESCING_STEP_US
        features.coalescing_completions = (coalescing & 0xFF) + 1
    return features
