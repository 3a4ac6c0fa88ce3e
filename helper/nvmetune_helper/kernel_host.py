"""The kernel's connection to one NVMe/TCP subsystem, as a value that the journal can take back."""

import errno
import os
import time
from collections.abc import Callable

from nvmetune_core.errors import Failed, cause, printable
from nvmetune_core.fabric import CONNECT_ID, Attachment, Connection
from nvmetune_core.machine.blocks import BlockGraph
from nvmetune_core.machine.drives import Drive, Route, read_drives
from nvmetune_core.system import System
from nvmetune_core.tunables.controls import ABSENT, PRESENT, Control
from nvmetune_core.tunables.outside_plans import OUTSIDE_PLANS
from nvmetune_helper import link
from nvmetune_helper.host_identity import identity_named, usual_identity
from nvmetune_helper.quarantine import Quarantine

_APPEAR_S = 30
_SETTLE_S = 1
_HINTS = {
    errno.ECONNREFUSED: "Nothing listens there, or a firewall refuses the port",
    errno.ETIMEDOUT: "Check the cable, the address, and any firewall on the way",
    errno.EIO: "The target does not have that subsystem, or does not admit this host",
}


class KernelHost(Control):
    several_steps = True

    def __init__(
        self,
        system: System,
        nqn: str,
        connection: Connection | None = None,
        wait_for_link: Callable[[], None] | None = None,
    ) -> None:
        """With `wait_for_link`, a connection that finds the target cut off is tried again."""
        super().__init__(system, nqn, f"the connection to {nqn}")
        self._connection = connection
        self._wait_for_link = wait_for_link
        self._quarantine = Quarantine(system, nqn)

    def controllers(self) -> list[Drive]:
        drives = (drive for drive in read_drives(self.system) if not drive.pci)
        return [d for d in drives if self.system.read(f"{d.folder}/subsysnqn") == self.key]

    def routes(self) -> list[Route]:
        every = (Route(drive, space) for drive in self.controllers() for space in drive.namespaces)
        return [route for route in every if self.system.exists(f"/dev/{route.namespace.name}")]

    def read(self) -> str | None:
        return PRESENT if self.controllers() or self._quarantine.is_in_force else ABSENT

    def write(self, text: str) -> None:
        if text == PRESENT:
            self._connect()
            return
        graph = BlockGraph(self.system)
        if uses := [use for route in self.routes() for use in graph.uses(route.namespace.name)]:
            raise Failed(
                f"It stays connected, since {printable(uses[0])}. Free it, and undo again."
            )
        for drive in self.controllers():
            self.system.write(f"{drive.folder}/delete_controller", "1")
        self._quarantine.end()

    def _connect(self) -> None:
        assert self._connection
        system = self.system
        (attachment,) = (a for a in self._connection.attachments if a.portal.nqn == self.key)
        portal, block_sizes = attachment
        self._quarantine.begin()
        try:
            self._ask_the_kernel(self._options(self._connection, attachment))
        except OSError as error:
            raise Failed(
                f"Connecting to {portal.address}, port {portal.port}, failed ({cause(error)}). "
                + _HINTS.get(error.errno or 0, "`journalctl -k` says more")
            ) from None
        if portal.key:  # Anyone could read it.
            for drive in self.controllers():
                os.chmod(system.path(f"{drive.folder}/dhchap_secret"), 0o600)
        deadline = time.monotonic() + _APPEAR_S
        while len(self.routes()) < max(1, len(block_sizes)):
            if time.monotonic() > deadline:
                raise Failed(f"The target at {portal.address} shows too few namespaces")
            time.sleep(0.1)
        if not block_sizes:
            time.sleep(_SETTLE_S)

    def _ask_the_kernel(self, options: str) -> None:
        try:
            self.system.write("/dev/nvme-fabrics", options)
        except OSError as error:
            if not self._wait_for_link or error.errno not in link.CUT_OFF:
                raise
            self._wait_for_link()  # A card can drop its link a moment after its change.
            self.system.write("/dev/nvme-fabrics", options)

    def _options(self, connection: Connection, attachment: Attachment) -> str:
        portal = attachment.portal
        if portal.is_ours:
            identity = identity_named(portal.host_nqn(connection.host))
        else:
            identity = usual_identity(self.system)
        options: dict[str, object] = {
            "transport": "tcp",
            "traddr": portal.address,
            "trsvcid": portal.port,
            "nqn": portal.nqn,
            "nr_io_queues": connection.queues,
            "nr_poll_queues": connection.poll_queues,
            "dhchap_secret": portal.key,
            "fast_io_fail_tmo": 1,  # A cut link ends the run, where it would hang it.
            "hostnqn": identity.nqn,
            "hostid": identity.id,
        }
        return ",".join(f"{name}={value}" for name, value in options.items() if value)


CONNECT = OUTSIDE_PLANS[CONNECT_ID]._replace(values={PRESENT}, by_key=KernelHost)
