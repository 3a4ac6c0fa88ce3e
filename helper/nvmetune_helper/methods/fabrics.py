"""A lease's two ends of NVMe over TCP."""

from nvmetune_core.fabric import Attachment, Connection, Export, Portal, Sockets, Subsystem
from nvmetune_core.subjects import Subject
from nvmetune_helper.helper import Caller, Helper
from nvmetune_helper.methods.rows import Row


def prepare_fabric(helper: Helper, caller: Caller, role: str) -> bool:
    lease = helper.lease_of(caller)
    with helper.tuning():
        return helper.fabric.prepare(lease, role)


def export(helper: Helper, caller: Caller, row: Row) -> None:
    lease = helper.lease_of(caller)
    order = Export._make(row)
    order = order._replace(
        subsystems=[Subsystem(Portal._make(portal), wwids) for portal, wwids in order.subsystems],
        sockets=Sockets._make(order.sockets),
    )
    with helper.tuning(caller.stop):
        helper.fabric.export(lease, order)


def read_target_work(helper: Helper, caller: Caller) -> float:
    lease = helper.lease_of(caller)
    with helper.tuning():
        return helper.fabric.target_work_s(lease)


def connect(helper: Helper, caller: Caller, row: Row) -> list[Subject]:
    lease = helper.lease_of(caller)
    order = Connection._make(row)
    order = order._replace(
        attachments=[Attachment(Portal._make(each), sizes) for each, sizes in order.attachments],
        sockets=Sockets._make(order.sockets),
    )
    with helper.tuning(caller.stop):
        return helper.fabric.connect(lease, order)


def disconnect(helper: Helper, caller: Caller) -> None:
    lease = helper.lease_of(caller)
    with helper.tuning():
        helper.fabric.disconnect(lease)
