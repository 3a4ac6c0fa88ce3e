"""Every tunable, in the order of applying. Undo runs the other way."""

import re
from collections.abc import Mapping, Sequence

from nvmetune_core.errors import InvalidRequest, printable
from nvmetune_core.machine.cpus import NODE_FOLDER
from nvmetune_core.machine.drives import Drive, Route, read_drives
from nvmetune_core.machine.huge_pages import pool_of
from nvmetune_core.machine.network import CARD_NAME, CARD_PREFIX
from nvmetune_core.system import System
from nvmetune_core.tunables import cpu
from nvmetune_core.tunables.boot import argument_by_key, kernel_arguments
from nvmetune_core.tunables.controls import (
    ONE_IS_ON,
    Attribute,
    Control,
    InterruptAffinity,
    PowerHold,
    Service,
)
from nvmetune_core.tunables.memory import MEMORY_TUNABLES
from nvmetune_core.tunables.network import NETWORK_TUNABLES
from nvmetune_core.tunables.tunable import CPU_LIST, Change, Finder, Matching, Numbers, Tunable

POLL_QUEUES_PARAMETER = "/sys/module/nvme/parameters/poll_queues"
#: With more than the CPUs that a boot has, the driver refuses to load, and no drive appears.
SAFE_POLL_QUEUES = "1"
#: Where a daemon owns these, the hold takes their place.
DAEMONS_OWN = ("governor", "energy-preference")
HOLD = Change("power-hold", "held")
#: The journal's name for poll queues that a rebind gave. It can be undone, but is in no plan.
POLL_NOW_ID = "poll-now"
#: Likewise for a drive that is with SPDK.
SPDK_DRIVER_ID = "spdk-driver"
_PINNED_QUEUES = re.compile(r"nvme[0-9]+q[1-9][0-9]*|virtio[0-9]+-req.*")
_ASPM_SUBSTATES = ("l1_1_aspm", "l1_2_aspm", "l1_1_pcipm", "l1_2_pcipm")


def _interrupt_affinity(system: System, routes: Sequence[Route]) -> list[Control]:
    def follow_hint(number: str, key: str) -> Control:
        hint = system.read(f"/proc/irq/{number}/affinity_hint") or ""
        mask = hint if hint.strip("0,") else None
        return Attribute(
            system, f"/proc/irq/{number}/smp_affinity", key=key, spellings=lambda _: mask
        )

    return [
        follow_hint(number, f"{drive.address}/{queue.removeprefix(drive.name)}")
        for drive, _ in routes
        for number in system.names("/proc/irq", "[0-9]+")
        for queue in system.names(f"/proc/irq/{number}", f"{drive.name}q[0-9]+")
    ]


def _movable_interrupts(system: System, _: Sequence[Route]) -> list[Control]:
    def is_movable(number: str) -> bool:
        handlers = system.names(f"/proc/irq/{number}", "(?!.*affinity|node$|spurious$).*")
        return bool(handlers) and number != "0" and not any(map(_PINNED_QUEUES.fullmatch, handlers))

    numbers = filter(is_movable, system.names("/proc/irq", "[0-9]+"))
    return [InterruptAffinity(system, number) for number in numbers]


def _huge_pages(system: System, _: Sequence[Route]) -> list[Control]:
    def pool(node: str) -> Control:
        def spell(value: str) -> str | None:
            return dict(each.split(":") for each in value.split(",")).get(node)

        return Attribute(system, f"{pool_of(node)}/nr_hugepages", spellings=spell)

    return [pool(name[4:]) for name in system.names(NODE_FOLDER, "node[0-9]+")]


def _queue_attribute(
    system: System, route: Route, name: str, spellings: Mapping[str, str] | None = None
) -> Attribute:
    location = f"{route.namespace.path_folder}/queue/{name}"
    return Attribute(system, location, key=f"{route.drive.address}/{name}", spellings=spellings)


def _each_queue(name: str, spellings: Mapping[str, str] | None = None) -> Finder:
    return lambda system, routes: [_queue_attribute(system, r, name, spellings) for r in routes]


def _scheduler(system: System, routes: Sequence[Route]) -> list[Control]:
    controls: list[Control] = []
    for route in routes:
        # A zoned drive's scheduler keeps its writes in order, so it takes no value.
        spellings: dict[str, str] | None = {} if route.namespace.zoned else None
        controls.append(_queue_attribute(system, route, "scheduler", spellings))
        # Switching the scheduler resets the queue's length.
        controls[-1].companions = [_queue_attribute(system, route, "nr_requests")]
    return controls


def _accounting(system: System, routes: Sequence[Route]) -> list[Control]:
    """Under native multipath, the disk that programs open keeps accounts of its own."""
    controls: list[Control] = [_queue_attribute(system, route, "iostats") for route in routes]
    for _, namespace in routes[:1]:
        if namespace.folder != namespace.path_folder:
            controls.append(Attribute(system, f"{namespace.folder}/queue/iostats", key="head"))
    return controls


def _apst(system: System, routes: Sequence[Route]) -> list[Control]:
    return [_apst_of(system, drive) for drive, _ in routes]


def _apst_of(system: System, drive: Drive) -> Control:
    location = f"{drive.folder}/power/pm_qos_latency_tolerance_us"
    return Attribute(system, location, key=drive.address, spellings={"off": "0"})


def _apst_by_address(system: System, address: str) -> Control | None:
    """It is the controller's, and stays when the namespace goes."""
    drives = [drive for drive in read_drives(system) if drive.folder and drive.address == address]
    return _apst_of(system, drives[0]) if drives else None


def _aspm(system: System, routes: Sequence[Route]) -> list[Control]:
    return [
        _aspm_switch(system, f"{drive.pci.folder}/link/{name}")
        for drive, _ in routes
        if drive.pci
        for name in ("l0s_aspm", "l1_aspm")
    ]


def _aspm_switch(system: System, path: str) -> Control:
    """It is the PCI link's, and stays when the controller goes."""
    link, _, name = path.rpartition("/")
    substates = _ASPM_SUBSTATES if name == "l1_aspm" else ()
    companions = [Attribute(system, f"{link}/{substate}") for substate in substates]
    return Attribute(system, path, spellings=ONE_IS_ON, companions=companions)


def _file_if_there(system: System, path: str) -> Control | None:
    return Attribute(system, path) if system.exists(path) else None


# The order matters. The performance governor locks the energy preference, turbo moves the
# highest frequency, and CPUs that SMT has stopped take no writes.
_ALL = (
    Tunable("power-hold", "Performance profile hold", {"held"}, lambda s, _: [PowerHold(s)]),
    Tunable(
        "energy-preference",
        "CPU energy preference",
        {"performance"},
        cpu.each_policy("energy_performance_preference"),
    ),
    Tunable("governor", "CPU governor", {"performance"}, cpu.each_policy("scaling_governor")),
    Tunable("energy-bias", "CPU energy bias", {"performance"}, cpu.energy_bias),
    Tunable("turbo", "Turbo", {"on", "off"}, cpu.turbo, drastic={"off"}, by_key=cpu.turbo_switch),
    Tunable(
        "p-states",
        "Lowest CPU frequency",
        {"locked"},
        cpu.lowest_frequencies,
        drastic={"locked"},
    ),
    Tunable(
        "c-states",
        "CPU sleep states",
        {"off"},
        cpu.idle_states,
        drastic={"off"},
        by_key=_file_if_there,
    ),
    Tunable("irqbalance", "irqbalance", {"stopped"}, lambda s, _: [Service(s, "irqbalance")]),
    Tunable("irq-affinity", "Interrupt affinity", {"hinted"}, _interrupt_affinity, per_drive=True),
    Tunable(
        "irq-isolation",
        "Interrupts off the polling core",
        CPU_LIST,
        _movable_interrupts,
    ),
    Tunable(
        "hugepages",
        "Huge pages",
        Matching(r"\d{1,4}:[1-9]\d{0,6}(,\d{1,4}:[1-9]\d{0,6})*"),
        _huge_pages,
    ),
    Tunable("io-poll", "Polling", {"on"}, _each_queue("io_poll", ONE_IS_ON), per_drive=True),
    Tunable(
        "hybrid-polling",
        "Hybrid polling",
        {"on", "off"},
        _each_queue("io_poll_delay", {"on": "0", "off": "-1"}),
        per_drive=True,
    ),
    Tunable("scheduler", "I/O scheduler", {"none", "mq-deadline"}, _scheduler, per_drive=True),
    Tunable("nr-requests", "Queue length", {"64"}, _each_queue("nr_requests"), per_drive=True),
    Tunable(
        "max-sectors", "Largest request", {"32"}, _each_queue("max_sectors_kb"), per_drive=True
    ),
    Tunable("iostats", "I/O accounting", {"0", "1"}, _accounting, per_drive=True),
    Tunable("nomerges", "Request merging", Numbers(0, 2), _each_queue("nomerges"), per_drive=True),
    Tunable(
        "rq-affinity", "Completion CPU", Numbers(0, 2), _each_queue("rq_affinity"), per_drive=True
    ),
    Tunable(
        "apst", "Drive power saving (APST)", {"off"}, _apst, per_drive=True, by_key=_apst_by_address
    ),
    Tunable(
        "aspm", "Link power saving (ASPM)", {"off"}, _aspm, per_drive=True, by_key=_aspm_switch
    ),
    *NETWORK_TUNABLES,
    *MEMORY_TUNABLES,
    Tunable("smt", "SMT (Hyper-Threading)", {"off"}, cpu.smt, drastic={"off"}),
    Tunable(
        "poll-queues",
        "Poll queues",
        {SAFE_POLL_QUEUES},
        lambda system, _: kernel_arguments(system, "nvme.poll_queues"),
        at_boot=True,
        first_only=True,
        by_key=argument_by_key,
    ),
    Tunable(
        "rcu-nocbs",
        "RCU callbacks",
        CPU_LIST,
        lambda system, _: kernel_arguments(system, "rcu_nocbs"),
        at_boot=True,
        first_only=True,
        by_key=argument_by_key,
    ),
)
TUNABLES = {tunable.id: tunable for tunable in _ALL}


def tunable_named(name: str) -> Tunable:
    if name not in TUNABLES:
        raise InvalidRequest(f"There is no setting called '{printable(name)}'.")
    return TUNABLES[name]


def checked(changes: Sequence[Change]) -> list[Change]:
    """The changes in the order of applying, or an error for the first that makes no sense."""
    seen = set()
    for change in changes:
        tunable = tunable_named(change.tunable)
        if change.value not in tunable.values:
            raise InvalidRequest(f"{tunable.id} cannot be set to '{printable(change.value)}'.")
        if tunable.per_card:
            if not re.fullmatch(CARD_PREFIX + CARD_NAME, change.drive):
                raise InvalidRequest(f"{tunable.id} needs a card, as {CARD_PREFIX}eth0.")
        elif tunable.per_drive != bool(change.drive) or change.drive != change.wwid:
            needs = "needs a drive's identifier" if tunable.per_drive else "takes no drive"
            raise InvalidRequest(f"{tunable.id} {needs}.")
        if (change.tunable, change.drive) in seen:
            raise InvalidRequest(f"{tunable.id} is in the plan twice.")
        seen.add((change.tunable, change.drive))
    order = list(TUNABLES)
    return sorted(changes, key=lambda change: order.index(change.tunable))
