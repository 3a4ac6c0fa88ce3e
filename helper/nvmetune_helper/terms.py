"""What a study asks to be allowed, and the polkit actions that this takes."""

from collections.abc import Sequence
from dataclasses import dataclass

from nvmetune_core.actions import Action
from nvmetune_core.errors import InvalidRequest, printable
from nvmetune_core.fabric import CONNECT_ID, EXPORT_ID
from nvmetune_core.fio.workloads import WORKLOADS
from nvmetune_core.machine.swap import SWAP_ID
from nvmetune_core.records import BlockRequest, DriveRequest
from nvmetune_core.tunables.catalog import JOURNALLED, tunable_named

#: What a lease may list beside tunables.
_ROLES = (EXPORT_ID, CONNECT_ID, SWAP_ID)


@dataclass(frozen=True)
class Terms:
    drives: Sequence[DriveRequest]
    workloads: Sequence[str]
    tunables: Sequence[str]
    blocks: Sequence[BlockRequest] = ()

    def check(self) -> None:
        if len({drive.wwid for drive in self.drives}) < len(self.drives):
            raise InvalidRequest("A drive is listed twice.")
        if len({block.identity for block in self.blocks}) < len(self.blocks):
            raise InvalidRequest("A device is listed twice.")
        for workload in self.workloads:
            if workload not in WORKLOADS:
                raise InvalidRequest(f"There is no workload '{printable(workload)}'.")
        for name in set(self.tunables) - set(_ROLES):
            tunable_named(name)
        if not self.drives and not self.blocks and not self.tunables:
            raise InvalidRequest("A lease needs a drive or a setting.")

    @property
    def actions(self) -> set[Action]:
        actions = {Action.READ} if self.blocks else set()
        for drive in self.drives:
            if drive.access.writes:
                actions.add(Action.WRITE)
            if drive.access.rebinds:
                actions.add(Action.REBIND)
            if not drive.access.takes_the_drive:
                actions.add(Action.READ)
        return actions | {JOURNALLED[name].permission for name in self.tunables}

    @property
    def takes_a_drive(self) -> bool:
        return any(drive.access.takes_the_drive for drive in self.drives)

    @property
    def drives_at_stake(self) -> list[str]:
        """The WWIDs of those that the most destructive action is for."""
        written = [drive for drive in self.drives if drive.access.writes]
        rebound = [drive for drive in self.drives if drive.access.rebinds]
        return [drive.wwid for drive in written or rebound or self.drives]
