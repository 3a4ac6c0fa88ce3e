"""The bus methods, which the interface's XML file documents.

Each runs in a thread of its own. It takes the helper, the caller and the call's arguments, and
starts by checking polkit or the lease.
"""

from collections.abc import Callable
from typing import Any

from nvmetune_helper.methods import (
    changing,
    drives,
    fabrics,
    leasing,
    looking,
    running,
    spdk,
    watching,
)

METHODS: dict[str, Callable[..., Any]] = {
    "GetVersion": looking.get_version,
    "ReadStatus": looking.get_status,
    "GetHostView": looking.get_host_view,
    "GetFio": looking.get_fio,
    "ReadFacts": looking.read_facts,
    "Apply": changing.apply,
    "ConfirmChanges": changing.confirm_changes,
    "Undo": changing.undo,
    "TurnOffSwap": changing.turn_off_swap,
    "GetSpdk": spdk.get_spdk,
    "BeginSpdk": spdk.begin_spdk,
    "SendSpdkPart": spdk.send_spdk_part,
    "FinishSpdk": spdk.finish_spdk,
    "StartWatch": watching.start_watch,
    "ReadTrace": watching.read_trace,
    "ReadPrograms": watching.read_programs,
    "ReadOpenDisks": watching.read_open_disks,
    "StopWatch": watching.stop_watch,
    "AcquireLease": leasing.acquire_lease,
    "ReleaseLease": leasing.release_lease,
    "SetLeaseChanges": leasing.set_lease_changes,
    "KeepLeaseChanges": leasing.keep_lease_changes,
    "LiftChanges": leasing.lift_changes,
    "DescribeDrive": drives.describe_drive,
    "ConfirmDrive": drives.confirm_drive,
    "SampleBlankShare": drives.sample_blank_share,
    "ChooseWindow": drives.choose_window,
    "Discard": drives.discard,
    "ClearNext": drives.clear_next,
    "OpenLayers": drives.open_layers,
    "BindForSpdk": drives.bind_for_spdk,
    "RebindForPolling": drives.rebind_for_polling,
    "MakeSwap": drives.make_swap,
    "PrepareFabric": fabrics.prepare_fabric,
    "Export": fabrics.export,
    "ReadTargetWork": fabrics.read_target_work,
    "Connect": fabrics.connect,
    "Disconnect": fabrics.disconnect,
    "StartLoad": running.start_load,
    "ReadJob": running.read_job,
    "StopJob": running.stop_job,
}
