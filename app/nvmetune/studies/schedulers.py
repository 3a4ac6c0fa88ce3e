"""The I/O schedulers that a study can put before a target's drives."""

from nvmetune.machine.scheduler import read_schedulers
from nvmetune.machine.target import Target
from nvmetune.measure.context import StudyContext
from nvmetune_core.subjects import Subject
from nvmetune_core.tunables.tunable import Change

TUNABLE = "scheduler"
#: A queue's menu lists one only once its module is loaded, which choosing it does.
_MODULES = {"mq-deadline": "mq-deadline", "kyber": "kyber-iosched", "bfq": "bfq"}
_COMPRESSIONS = ("", ".xz", ".zst", ".gz")


def why_no_choice(context: StudyContext, target: Target) -> str | None:
    if not target.routes or target.other_disks:
        return f"{target.name} does not lie on NVMe drives alone"
    if not all(route.namespace.wwid for route in target.routes):
        return f"a drive under {target.name} has no identifier"
    found = read_schedulers(context.host.system, target.routes)
    if not found:
        return f"the scheduler under {target.name} cannot be read"
    if any(each.is_needed for each in found):
        return f"a zoned drive under {target.name} needs the scheduler that it has"
    return None


def is_offered(context: StudyContext, target: Target, name: str) -> bool:
    system = context.host.system
    menu = system.read(f"{target.routes[0].namespace.path_folder}/queue/scheduler") or ""
    if name == "none" or name in (word.strip("[]") for word in menu.split()):
        return True
    module = f"/lib/modules/{context.machine.kernel.release}/kernel/block/{_MODULES[name]}.ko"
    return any(system.exists(module + ending) for ending in _COMPRESSIONS)


def changes_to(target: Target, name: str) -> tuple[Change, ...]:
    wwids = dict.fromkeys(route.namespace.wwid or "" for route in target.routes)
    return tuple(Change(TUNABLE, name, Subject.drive(wwid)) for wwid in wwids)
