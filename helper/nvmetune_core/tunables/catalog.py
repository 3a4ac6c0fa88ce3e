"""Every tunable, in the order of applying. Undo runs the other way."""

import re
from collections.abc import Container, Mapping, Sequence

from nvmetune_core.actions import Action
from nvmetune_core.errors import InvalidRequest, printable
from nvmetune_core.machine.cpus import NODE_FOLDER
from nvmetune_core.machine.drives import Drive, Route, read_drives
from nvmetune_core.machine.huge_pages import pool_of
from nvmetune_core.machine.network import CARD_NAME
from nvmetune_core.subjects import MACHINE, SubjectKind
from nvmetune_core.system import System
from nvmetune_core.tunables import cpu, outside_plans
from nvmetune_core.tunables.boot import argument_by_key, kernel_arguments
from nvmetune_core.tunables.controls import (
    ONE_IS_ON,
    Attribute,
    Control,
    InterruptAffinity,
    PowerHold,
    Unit,
)
from nvmetune_core.tunables.memory import MEMORY_TUNABLES
from nvmetune_core.tunables.network import NETWORK_TUNABLES
from nvmetune_core.tunables.remedies import REMEDIES
from nvmetune_core.tunables.scope import Scope
from nvmetune_core.tunables.tunable import (
    CPU_LIST,
    Change,
    Finder,
    Matching,
    Numbers,
    Tunable,
    WriteMode,
)

POLL_QUEUES_PARAMETER = "/sys/module/nvme/parameters/poll_queues"
#: With more than the CPUs that a boot has, the driver refuses to load, and no drive appears.
SAFE_POLL_QUEUES = "1"
HOLD = Change("power-hold", "held")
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
    if routes and routes[0].namespace.is_multipath:
        head = routes[0].namespace.folder
        controls.append(Attribute(system, f"{head}/queue/iostats", key="head"))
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


def _queue_file(tunable_id: str, title: str, values: Container[str], name: str) -> Tunable:
    return Tunable(
        tunable_id,
        title,
        values,
        _each_queue(name),
        scope=Scope.DRIVE,
        reset_by_rebind=f"queue/{name}",
    )


def _boot_argument(
    tunable_id: str, title: str, values: Container[str], name: str, finding: str
) -> Tunable:
    return Tunable(
        tunable_id,
        title,
        values,
        lambda system, _: kernel_arguments(system, name),
        settles=(finding,),
        permission=Action.PERSIST,
        kernel_argument=name,
        first_only=True,
        by_key=argument_by_key,
    )


# The order matters. The performance governor locks the energy preference, turbo moves the
# highest frequency, the scheduler resets the queue's length, and CPUs that SMT has stopped take
# no writes.
_ALL = (
    Tunable(
        "power-hold",
        "Performance profile hold",
        {"held"},
        lambda system, _: [PowerHold(system)],
        settles=("governor", "power-daemons"),
        why_not_exported="Only nvmetune can hold the profile. Choose Performance in the power "
        "menu.",
    ),
    Tunable(
        "energy-preference",
        "CPU energy preference",
        {"performance"},
        cpu.each_policy("energy_performance_preference"),
        settles=("governor",),
        owned_by_daemon=True,
    ),
    Tunable(
        "governor",
        "CPU governor",
        {"performance"},
        cpu.each_policy("scaling_governor"),
        owned_by_daemon=True,
    ),
    Tunable("energy-bias", "CPU energy bias", {"performance"}, cpu.energy_bias),
    Tunable(
        "turbo",
        "Turbo",
        {"on", "off"},
        cpu.turbo,
        drastic={"off": "turbo off"},
        words_before={"on": "off", "off": "on"},
        by_key=cpu.turbo_switch,
    ),
    Tunable(
        "p-states",
        "Lowest CPU frequency",
        {"locked"},
        cpu.lowest_frequencies,
        drastic={"locked": "the frequency lock"},
        words_before={"locked": "scaling"},
    ),
    Tunable(
        "c-states",
        "CPU sleep states",
        {"off"},
        cpu.idle_states,
        drastic={"off": "sleep states off"},
        words_before={"off": "allowed"},
        by_key=_file_if_there,
    ),
    Tunable(
        "irqbalance", "irqbalance", {"stopped"}, lambda system, _: [Unit(system, "irqbalance")]
    ),
    Tunable(
        "irq-affinity",
        "Interrupt affinity",
        {"hinted"},
        _interrupt_affinity,
        scope=Scope.DRIVE,
        words_before={"hinted": "elsewhere"},
        moves_by_itself=True,
    ),
    Tunable(
        "irq-isolation",
        "Interrupts off the polling core",
        CPU_LIST,
        _movable_interrupts,
        moves_by_itself=True,
        why_not_exported="Interrupts differ between machines. Boot with irqaffinity= there.",
    ),
    Tunable(
        "hugepages",
        "Huge pages",
        Matching(r"\d{1,4}:[1-9]\d{0,6}(,\d{1,4}:[1-9]\d{0,6})*"),
        _huge_pages,
        write_mode=WriteMode.ONLY_RAISE,
        held_by_loads=True,
    ),
    Tunable(
        "io-poll",
        "Polling",
        {"on"},
        _each_queue("io_poll", ONE_IS_ON),
        scope=Scope.DRIVE,
        settles=("polling",),
        words_before={"on": "off"},
    ),
    Tunable(
        "hybrid-polling",
        "Hybrid polling",
        {"on", "off"},
        _each_queue("io_poll_delay", {"on": "0", "off": "-1"}),
        scope=Scope.DRIVE,
        words_before={"on": "off", "off": "on"},
    ),
    Tunable(
        "scheduler",
        "I/O scheduler",
        {"none", "mq-deadline", "kyber", "bfq"},
        _scheduler,
        scope=Scope.DRIVE,
        reset_by_rebind="queue/scheduler",
    ),
    _queue_file("nr-requests", "Queue length", {"64"}, "nr_requests"),
    _queue_file("max-sectors", "Largest request", {"32"}, "max_sectors_kb"),
    Tunable(
        "iostats",
        "I/O accounting",
        {"0", "1"},
        _accounting,
        scope=Scope.DRIVE,
        reset_by_rebind="queue/iostats",
    ),
    _queue_file("nomerges", "Request merging", Numbers(0, 2), "nomerges"),
    _queue_file("rq-affinity", "Completion CPU", Numbers(0, 2), "rq_affinity"),
    Tunable(
        "apst",
        "Drive power saving (APST)",
        {"off"},
        _apst,
        scope=Scope.DRIVE,
        words_before={"off": "on"},
        reset_by_rebind="../power/pm_qos_latency_tolerance_us",
        by_key=_apst_by_address,
    ),
    Tunable(
        "aspm",
        "Link power saving (ASPM)",
        {"off"},
        _aspm,
        scope=Scope.DRIVE,
        words_before={"off": "on"},
        by_key=_aspm_switch,
    ),
    *NETWORK_TUNABLES,
    *MEMORY_TUNABLES,
    *REMEDIES,
    Tunable("smt", "SMT (Hyper-Threading)", {"off"}, cpu.smt, drastic={"off": "SMT off"}),
    _boot_argument(
        "poll-queues", "Poll queues", {SAFE_POLL_QUEUES}, "nvme.poll_queues", finding="polling"
    ),
    _boot_argument("rcu-nocbs", "RCU callbacks", CPU_LIST, "rcu_nocbs", finding="rcu-nocbs"),
)
TUNABLES = {tunable.id: tunable for tunable in _ALL}
#: All that a journal can name.
JOURNALLED = TUNABLES | outside_plans.OUTSIDE_PLANS
DAEMONS_OWN = tuple(tunable.id for tunable in _ALL if tunable.owned_by_daemon)
#: What a rebind resets and then puts back, from a namespace's folder, in the order of writing.
RESET_BY_REBIND = tuple(tunable.reset_by_rebind for tunable in _ALL if tunable.reset_by_rebind)


def tunables_of(finding_id: str) -> tuple[str, ...]:
    """The ids of the tunables that settle a finding, in the order of applying."""
    return tuple(tunable.id for tunable in JOURNALLED.values() if finding_id in tunable.findings)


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
        _check_subject(tunable, change)
        if (change.tunable, change.subject) in seen:
            raise InvalidRequest(f"{tunable.id} is in the plan twice.")
        seen.add((change.tunable, change.subject))
    order = list(TUNABLES)
    return sorted(changes, key=lambda change: order.index(change.tunable))


def _check_subject(tunable: Tunable, change: Change) -> None:
    if tunable.scope is Scope.CARD:
        if change.subject.kind is not SubjectKind.CARD or not re.fullmatch(
            CARD_NAME, change.subject.id
        ):
            raise InvalidRequest(f"{tunable.id} needs a card's name, such as eth0.")
    elif tunable.scope is Scope.DRIVE:
        if not change.subject.wwid:
            raise InvalidRequest(f"{tunable.id} needs a drive's identifier.")
    elif change.subject != MACHINE:
        raise InvalidRequest(f"{tunable.id} takes no drive.")
