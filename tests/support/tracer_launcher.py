"""Usage: tracer_launcher.py ROOT. The real helper, on a machine whose systemd starts no tracer.

What the tracer would print is in `/trace`, and `/trace-last` is what it prints as it is stopped.
"""

import json
import os
import sys
from pathlib import Path

checkout = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(checkout / "helper"), str(checkout)]

from tests.support.helper_launcher import serve  # noqa: E402
from tests.support.made_up_kernel import MadeUpKernel  # noqa: E402


class TracingKernel(MadeUpKernel):
    """`/tracer` exists while the unit runs. `/trace-pipe` is another name for its output."""

    def program_path(self, name):
        return f"/usr/bin/{name}"

    def run(self, command, timeout_s=60, check=True):
        if command[0] == "systemd-run":
            return self._start(command)
        if command[:2] == ["systemctl", "stop"] and command[2].startswith("nvmetune-trace-"):
            return self._stop()
        return super().run(command, timeout_s, check)

    def _start(self, command):
        unit = {"command": command, "disks": self.read("/run/nvmetune/trace-disks")}
        Path(self.path("/tracer")).write_text(json.dumps(unit))
        os.link(self.path("/run/nvmetune/trace-output"), self.path("/trace-pipe"))
        self._pipe = os.open(self.path("/trace-pipe"), os.O_WRONLY)
        os.write(self._pipe, f"{self.read('/trace')}\n".encode())
        if self.exists("/tracer-fails"):
            os.close(self._pipe)
            self._pipe = None
        return ""

    def _stop(self):
        if self._pipe:
            os.write(self._pipe, f"{self.read('/trace-last') or ''}\n".encode())
            os.close(self._pipe)
        os.unlink(self.path("/trace-pipe"))
        os.unlink(self.path("/tracer"))
        return ""


serve(TracingKernel(sys.argv[1]))
