"""The options that name the two ends of a fabric, and say how they are set up."""

from typing import Any

from nvmetune.errors import BadInput
from nvmetune.measure.core_options import counts_option, cpus_option
from nvmetune.measure.option import Option, parse_names
from nvmetune.quantities import parse_whole_number
from nvmetune_core import fabric
from nvmetune_core.fabric import KERNEL, OUR_NQN, SPDK, USUAL_PORT, Portal

STACK_TITLES = {KERNEL: "kernel", SPDK: "SPDK"}
BOTH_STACKS = "both"
_FEWEST_BUFFERS = 64


def _check_initiators(names: tuple[str, ...]) -> None:
    if len(set(names)) < len(names):
        raise BadInput("An initiator's machine is listed twice.")
    if len(names) > fabric.MOST_HOSTS:
        raise BadInput(f"A target admits {fabric.MOST_HOSTS} initiators at most.")


def _check_addresses(text: str) -> None:
    addresses = parse_names(text)
    for address in addresses:
        fabric.check_address(address)
    if len(set(addresses[: fabric.MOST_ADDRESSES])) < len(addresses):
        raise BadInput(f"Give up to {fabric.MOST_ADDRESSES} addresses, each once.")


TARGET_HOST = Option(
    "target_host",
    "--target-host",
    "the target's machine, as ssh takes it",
    str,
    parse=str,
    caption="Target's machine",
    metavar="HOST",
    usual="This one",
)
INITIATOR_HOSTS = Option(
    "initiator_hosts",
    "--initiator-host",
    "an initiator's machine; may repeat",
    tuple[str, ...],
    parse=parse_names,
    caption="Initiators' machines",
    metavar="HOST",
    usual="This one",
    verify=_check_initiators,
    separator=",",
)
ADDRESS = Option(
    "address",
    "--address",
    "where the target listens; may repeat, and the subsystems are then dealt out in order; "
    "default: loopback",
    str,
    parse=lambda text: ",".join(parse_names(text)),
    caption="Target's address",
    metavar="IP",
    usual="Loopback",
    verify=_check_addresses,
    separator=",",
)
PORT = Option(
    "port",
    "--port",
    f"the target's port; default: {USUAL_PORT}",
    int,
    parse=parse_whole_number,
    caption="Port",
    usual=str(USUAL_PORT),
    verify=lambda port: Portal("::1", port, OUR_NQN).check(),
)
TARGET_STACK = Option(
    "target_stack",
    "--target-stack",
    "what serves the target; default: kernel",
    str,
    parse=str,
    caption="Stack",
    choices={KERNEL: "Kernel", SPDK: "SPDK", BOTH_STACKS: "Both"},
)
SUBSYSTEMS = Option(
    "subsystems",
    "--subsystems",
    "deal the drives out among this many, in order; default: one, or with --full or several "
    "addresses one for each drive",
    int,
    parse=parse_whole_number,
    caption="Subsystems",
    bounds=(1, fabric.MOST_NAMESPACES),
)
DRIVES_PER_INITIATOR = Option(
    "drives_per_initiator",
    "--drives-per-initiator",
    "each initiator takes the next so many drives; default: an equal share of the subsystems, or "
    "else all",
    int,
    parse=parse_whole_number,
    bounds=(1, fabric.MOST_NAMESPACES),
)
TARGET_CORES = counts_option(
    "target_cores",
    "--target-cores",
    "the target's number of cores, or a list where the study adds them",
    "Target's cores",
)
INITIATOR_CORES = counts_option(
    "initiator_cores",
    "--initiator-cores",
    "each initiator's number of cores, or a list where the study adds them",
    "Initiator's cores",
)
TARGET_CPUS = cpus_option("target_cpus", "--target-cpus", "the target")
INITIATOR_CPUS = cpus_option("initiator_cpus", "--initiator-cpus", "each initiator")
SOCKETS = Option(
    "sockets",
    "--sockets",
    "the implementation at an end that is SPDK's; default: posix",
    str,
    parse=str,
    choices=dict.fromkeys(fabric.SOCKET_IMPLEMENTATIONS, ""),
)
ZERO_COPY = Option(
    "zero_copy",
    "--zero-copy",
    "whether an end that is SPDK's sends without copying; default: only the target does",
    str,
    parse=str,
    choices={"on": "", "off": ""},
)
BUFFERS = Option(
    "buffers",
    "--buffers",
    "the large buffers that the cores of SPDK's target share; default: 1024",
    int,
    parse=parse_whole_number,
    bounds=(_FEWEST_BUFFERS, fabric.MOST_BUFFERS),
)
#: They set up a target, so an existing one takes none of them.
OF_OUR_TARGET: tuple[Option[Any], ...] = (
    TARGET_HOST,
    ADDRESS,
    PORT,
    TARGET_STACK,
    SUBSYSTEMS,
    DRIVES_PER_INITIATOR,
    TARGET_CORES,
    TARGET_CPUS,
    BUFFERS,
)
