"""Taking and ending a lease, and the settings that a study changes under it."""

import contextlib
from collections.abc import Sequence

from nvmetune_core.errors import InvalidRequest, Refused, printable
from nvmetune_core.records import Access, BlockRequest, DriveRequest
from nvmetune_core.tunables.catalog import TUNABLES
from nvmetune_helper.helper import Caller, Helper
from nvmetune_helper.leased_blocks import locate_block
from nvmetune_helper.methods.rows import Rows, changes_in
from nvmetune_helper.terms import Terms


def acquire_lease(
    helper: Helper,
    caller: Caller,
    drives: Rows,
    workloads: Sequence[str],
    tunables: Sequence[str],
    blocks: Rows,
) -> None:
    requests = [DriveRequest(wwid, name, _access(access)) for wwid, name, access in drives]
    terms = Terms(requests, workloads, tunables, [BlockRequest._make(row) for row in blocks])
    terms.check()
    helper.refuse_if_leased()
    found = [locate_block(helper.system, request) for request in terms.blocks]
    named = [] if terms.takes_a_drive else found  # A prompt to overwrite names only those drives.
    helper.authorise(caller, terms.actions, terms.drives_at_stake, blocks=named)
    if workloads:
        with contextlib.suppress(Refused):  # A study of a folder needs no fio of root's.
            helper.programs.fio(may_run=lambda: True)  # So that it is on record for anyone.
    helper.start_lease(caller, terms)


def release_lease(helper: Helper, caller: Caller) -> None:
    lease = helper.lease_of(caller)
    lease.check_restored(helper.end_lease(lease))


def set_lease_changes(helper: Helper, caller: Caller, rows: Rows) -> None:
    lease = helper.lease_of(caller)
    changes = changes_in(rows)
    with helper.tuning(caller.stop) as tuner:
        lease.check_changes(changes, to_keep=False)
        staying = {change.tunable for change in changes if TUNABLES[change.tunable].held_by_loads}
        lease.check_restored(tuner.undo_leased(set(TUNABLES) - staying))
        tuner.apply(changes, caller.uid, leased=True)


def keep_lease_changes(helper: Helper, caller: Caller, rows: Rows) -> None:
    lease = helper.lease_of(caller)
    changes = changes_in(rows)
    with helper.tuning(caller.stop) as tuner:
        lease.check_changes(changes, to_keep=True)
        lease.check_restored(tuner.undo_leased(TUNABLES))
        tuner.apply(changes, caller.uid, leased=False)
        tuner.supersede_lifted(changes, caller.uid)


def lift_changes(helper: Helper, caller: Caller, rows: Rows) -> None:
    lease = helper.lease_of(caller)
    changes = changes_in(rows)
    with helper.tuning() as tuner:
        # They go for the lease's length, and then stay.
        lease.check_changes(changes, to_keep=False)
        lease.check_changes(changes, to_keep=True)
        tuner.lift(changes, caller.uid)


def _access(text: str) -> Access:
    try:
        return Access(text)
    except ValueError:
        raise InvalidRequest(f"'{printable(text)}' is not a kind of access.") from None
