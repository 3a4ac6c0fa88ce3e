"""Runs perf or bdevperf, and passes on what it prints, in reports as fio makes them.

It reads no figure, which is the app's work, and asks nothing of a program that is measuring: each
question would stall the measuring core. Its order, from `launch.py`, comes on standard input. SPDK
dies with it.
"""

import contextlib
import json
import os
import pty
import select
import signal
import subprocess
import sys
import tempfile
import time
from typing import Any

if __name__ == "__main__":
    sys.path.insert(0, os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__)))))

from nvmetune_core.fio.process import dying_with_us
from nvmetune_core.spdk import rpc

_EXIT_WAIT_S = 20
_STOP_WAIT_S = 0.3
_BETWEEN_LOOKS_S = 0.1
#: Its final table starts so.
_END_MARK = "Latency(us)"


class _Program:
    def __init__(self, order: dict[str, Any], more: list[str], folder: str) -> None:
        self._output, its = pty.openpty()  # perf prints its rate each second only to a terminal.
        self.text = ""
        self.is_warming_up = False
        self.process = subprocess.Popen(
            [*order["command"], *more],
            stdin=subprocess.DEVNULL,
            stdout=its,
            pass_fds=[int(os.path.basename(path)) for path in order["descriptors"]],
            # DPDK keeps its run-time files there, and leaves them behind.
            env=os.environ | {"RUNTIME_DIRECTORY": folder, "XDG_RUNTIME_DIR": folder},
            preexec_fn=dying_with_us(),  # noqa: PLW1509
        )
        os.close(its)

    def read(self, patience_s: float | None = None) -> bool:
        """Whether it printed anything in that time."""
        if not select.select([self._output], [], [], patience_s)[0]:
            return False
        try:
            self.text += os.read(self._output, 1 << 16).decode(errors="replace")
        except OSError:  # A terminal that has been left reads as an error.
            return False
        if _END_MARK not in self.text:
            self.report(ended=False)
        return True

    def report(self, ended: bool) -> None:
        cpu_s = 0.0
        with contextlib.suppress(OSError), open(f"/proc/{self.process.pid}/stat") as file:
            ticks = file.read().rpartition(")")[2].split()[11:13]
            cpu_s = sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")
        report = {"spdk": 1, "clock_s": time.monotonic(), "cpu_s": cpu_s, "text": self.text}
        report |= {"is_warming_up": self.is_warming_up, "ended": ended}
        print(json.dumps(report, indent=1), flush=True)

    def read_until_answered(self, call: rpc.Call) -> None:
        while not call.is_answered:
            self.read(_BETWEEN_LOOKS_S)
        call.result()
        while self.read(0):
            pass


def _follow_perf(order: dict[str, Any], folder: str) -> int:
    perf = _Program(order, [], folder)
    while perf.read():
        pass
    perf.report(ended=True)
    return perf.process.wait()


def _follow_bdevperf(order: dict[str, Any], folder: str) -> int:
    socket = f"{folder}/rpc"
    for name, text in (("config", json.dumps(order["config"])), ("jobs", order["jobs"])):
        with open(f"{folder}/{name}", "w") as file:
            file.write(text)
    files = ["-z", "-r", socket, "--json", f"{folder}/config", "-j", f"{folder}/jobs"]
    bdevperf = _Program(order, files, folder)
    patience_s: float = _STOP_WAIT_S
    try:
        _wait_until_ready(bdevperf, socket)
        if order["ramp_s"]:
            _run(bdevperf, socket, order["ramp_s"], is_warm_up=True)
        _run(bdevperf, socket, order["runtime_s"], is_warm_up=False)
        bdevperf.report(ended=True)
        patience_s = _EXIT_WAIT_S
    except (rpc.RpcError, OSError) as error:
        print(f"bdevperf failed: {error}", file=sys.stderr)
        return bdevperf.process.poll() or 1
    finally:
        bdevperf.process.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            bdevperf.process.wait(patience_s)
    return 0


def _run(bdevperf: _Program, socket: str, seconds: int, is_warm_up: bool) -> None:
    bdevperf.text = ""
    bdevperf.is_warming_up = is_warm_up
    bdevperf.read_until_answered(rpc.Call(socket, "perform_tests", {"time_in_sec": seconds}))
    # It answers before it prints its histograms, and this only once they are printed.
    bdevperf.read_until_answered(rpc.Call(socket, "framework_wait_init"))


def _wait_until_ready(bdevperf: _Program, socket: str) -> None:
    while bdevperf.process.poll() is None:
        try:
            bdevperf.read_until_answered(rpc.Call(socket, "framework_wait_init"))
        except (FileNotFoundError, ConnectionRefusedError):
            time.sleep(_BETWEEN_LOOKS_S)
        else:
            return
    raise rpc.RpcError(f"it ended with status {bdevperf.process.returncode} before it was ready")


def main() -> int:
    order = json.load(sys.stdin)
    signal.signal(
        signal.SIGALRM, lambda *_: sys.exit("SPDK hung, and was ended at its time limit.")
    )
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    signal.alarm(round(order["deadline_s"]))
    with tempfile.TemporaryDirectory(prefix="nvmetune-spdk-") as folder:
        return (_follow_bdevperf if "jobs" in order else _follow_perf)(order, folder)


if __name__ == "__main__":
    sys.exit(main())
