"""The caveats that can be told from a target before anything runs on it."""

from collections.abc import Sequence

from nvmetune.checklist.finding import MANUAL, Finding
from nvmetune.machine import target_facts
from nvmetune.machine.snapshot import Machine
from nvmetune.machine.target import Target
from nvmetune.results import caveats
from nvmetune.results.caveats import Caveat


def foreseen_caveats(
    machine: Machine, target: Target, findings: Sequence[Finding], writes: bool
) -> list[Caveat]:
    """For a load on one folder or drive. `writes` says whether that load writes."""
    found = []
    if file_system := target_facts.caching_file_system(target):
        found.append(caveats.CACHING_FILE_SYSTEM(file_system=file_system))
    if target_facts.compression_option(target):
        found.append(caveats.COMPRESSION())
    if writes and (file_system := target_facts.copy_on_write_file_system(target)):
        found.append(caveats.COPY_ON_WRITE(file_system=file_system))
    for kind in dict.fromkeys(block.kind for block in target.volumes):
        found.append(caveats.LAYER_IN_PATH(layer=kind.words))
    if target_facts.caching_devices(target):
        found.append(caveats.CACHING_DEVICE())
    if target_facts.is_virtual(machine, target):
        found.append(caveats.VIRTUAL_MACHINE())
    if not target.drives:
        found.append(caveats.NOT_NVME())
    if target.is_device and machine.uses_of(target.name):
        found.append(caveats.DRIVE_IN_USE())
    if _is_warming_up(target, findings):
        found.append(caveats.OPTANE_JUST_ON())
    return found


def _is_warming_up(target: Target, findings: Sequence[Finding]) -> bool:
    names = {placed.drive.name for placed in target.drives}
    return any(
        finding.id == "power-on-time" and finding.status == MANUAL and finding.drive in names
        for finding in findings
    )
