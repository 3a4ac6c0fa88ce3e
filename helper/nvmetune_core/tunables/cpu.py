"""The processor's controls: its clock, its idle states and its threads."""

from collections.abc import Sequence

from nvmetune_core.machine.cpus import CPU_FOLDER
from nvmetune_core.machine.drives import Route
from nvmetune_core.machine.power import suspends_to_idle
from nvmetune_core.machine.power_daemons import POWER_PROFILES_DAEMON, governor_owner
from nvmetune_core.system import System
from nvmetune_core.tunables.controls import (
    ONE_IS_OFF,
    ONE_IS_ON,
    Attribute,
    Control,
    MinimumFrequency,
)
from nvmetune_core.tunables.tunable import Finder

_NO_TURBO = f"{CPU_FOLDER}/intel_pstate/no_turbo"
_BOOST = f"{CPU_FOLDER}/cpufreq/boost"


def _cpu_folders(system: System) -> list[str]:
    return [f"{CPU_FOLDER}/{name}" for name in system.names(CPU_FOLDER, "cpu[0-9]+")]


def _frequency_policies(system: System) -> list[str]:
    if names := system.names(f"{CPU_FOLDER}/cpufreq", "policy[0-9]+"):
        return [f"{CPU_FOLDER}/cpufreq/{name}" for name in names]
    folders = (f"{cpu}/cpufreq" for cpu in _cpu_folders(system))
    return [folder for folder in folders if system.exists(folder)]


def each_policy(attribute: str) -> Finder:
    return lambda system, _: [
        Attribute(system, f"{policy}/{attribute}") for policy in _frequency_policies(system)
    ]


def lowest_frequencies(system: System, _: Sequence[Route]) -> list[Control]:
    return [MinimumFrequency(system, policy) for policy in _frequency_policies(system)]


def turbo(system: System, _: Sequence[Route]) -> list[Control]:
    if system.exists(_NO_TURBO):
        return [turbo_switch(system, _NO_TURBO)]
    own_switches = _policies_switches(system)
    # That daemon writes each policy's switch, which fails while the main one is off.
    spare_the_main_one = (
        governor_owner(system) == POWER_PROFILES_DAEMON
        and system.read(_BOOST) == "1"
        and any(switch.read() for switch in own_switches)
    )
    if system.exists(_BOOST) and not spare_the_main_one:
        return [turbo_switch(system, _BOOST)]
    return own_switches


def turbo_switch(system: System, path: str) -> Control:
    if path == _NO_TURBO:
        floor = Attribute(system, f"{CPU_FOLDER}/intel_pstate/min_perf_pct")
        return Attribute(system, path, spellings=ONE_IS_OFF, companions=[floor])
    companions = _policies_switches(system) if path == _BOOST else []
    return Attribute(system, path, spellings=ONE_IS_ON, companions=companions)


def _policies_switches(system: System) -> list[Control]:
    return [turbo_switch(system, f"{policy}/boost") for policy in _frequency_policies(system)]


def energy_bias(system: System, _: Sequence[Route]) -> list[Control]:
    return [
        Attribute(system, f"{cpu}/power/energy_perf_bias", spellings={"performance": "0"})
        for cpu in _cpu_folders(system)
    ]


def idle_states(system: System, _: Sequence[Route]) -> list[Control]:
    """A limit on the time to wake, since a suspend ignores it and sleeps as deeply as ever.

    A state that is disabled stays so in a suspend to idle, and the closed laptop then spins.
    """
    limits = [f"{cpu}/power/pm_qos_resume_latency_us" for cpu in _cpu_folders(system)]
    if any(map(system.exists, limits)) or suspends_to_idle(system):
        return [Attribute(system, limit, spellings={"off": "n/a"}) for limit in limits]
    # State 0 is where an idle CPU must be able to go: POLL on x86, WFI on ARM.
    return [
        Attribute(system, f"{cpu}/cpuidle/{state}/disable", spellings=ONE_IS_OFF)
        for cpu in _cpu_folders(system)
        for state in system.names(f"{cpu}/cpuidle", "state[1-9][0-9]*")
    ]


def smt(system: System, _: Sequence[Route]) -> list[Control]:
    # Turning SMT on again also starts threads that the user had stopped one by one.
    online = [Attribute(system, f"{cpu}/online") for cpu in _cpu_folders(system)]
    return [Attribute(system, f"{CPU_FOLDER}/smt/control", companions=online)]
