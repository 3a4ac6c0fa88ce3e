"""SPDK's nvmf_tgt, for the length of an export. It dies with the helper."""

import contextlib
import json
import os
import shutil
import tempfile
import threading
import time
from collections.abc import Sequence

from nvmetune_core.errors import ErrorId, Failed, cause, printable
from nvmetune_core.fabric import Export
from nvmetune_core.fio.process import ChildProcess, Launch
from nvmetune_core.spdk import rpc
from nvmetune_core.spdk.config import ENVIRONMENT
from nvmetune_core.spdk.devices import Device
from nvmetune_core.spdk.target import target_arguments, target_config
from nvmetune_helper import confinement
from nvmetune_helper.main_thread import on_main_thread
from nvmetune_helper.root_system import RootSystem

_START_S = 120


class SpdkTarget:
    def __init__(
        self, system: RootSystem, program: str, export: Export, devices: Sequence[Device]
    ) -> None:
        self._folder = folder = tempfile.mkdtemp(prefix="nvmetune-target-")
        self._nqns = {portal.nqn for portal in export.portals}
        config = json.dumps(target_config(export, devices, f"{folder}/key"))
        for name, text in (("key", export.portals[0].key), ("config", config)):
            with open(os.open(f"{folder}/{name}", os.O_WRONLY | os.O_CREAT, 0o600), "w") as file:
                file.write(text)
        files = ["-r", f"{folder}/rpc", "--json", f"{folder}/config"]
        command = [program, *target_arguments(export, devices), *files]
        launch = Launch(command, "", environment=ENVIRONMENT | {"RUNTIME_DIRECTORY": folder})
        launch = system.confine(launch, confinement.for_spdk(system, devices))
        self._process = on_main_thread(lambda: ChildProcess(launch))

    def wait_until_listening(self, stop: threading.Event) -> None:
        deadline = time.monotonic() + _START_S
        while self._process.wait(0.1) is None and time.monotonic() < deadline:
            if stop.is_set():
                raise Failed("SPDK's target was stopped while it started.", ErrorId.STOPPED)
            with contextlib.suppress(OSError, rpc.RpcError):
                listed = rpc.call(f"{self._folder}/rpc", "nvmf_get_subsystems")
                if self._nqns <= {each["nqn"] for each in listed if each["listen_addresses"]}:
                    return
        said = [line for line in self._process.messages().split("\n") if "ERROR" in line]
        why = said[0].rpartition("*ERROR*:")[2].strip() if said else "it gave no reason"
        raise Failed(
            f"SPDK's target did not start: {printable(why, 200)}. Check the address and the port."
        )

    def work_s(self) -> float:
        """Its cores never rest, so only it knows for how long they had anything to do."""
        try:
            counts = rpc.call(f"{self._folder}/rpc", "framework_get_reactors")
        except (OSError, rpc.RpcError) as error:
            raise Failed(f"SPDK's target does not answer: {cause(error)}.") from None
        return float(sum(core["busy"] for core in counts["reactors"]) / counts["tick_rate"])

    def end(self) -> None:
        self._process.kill()
        self._process.wait(_START_S)
        self._process.close()
        shutil.rmtree(self._folder, ignore_errors=True)
