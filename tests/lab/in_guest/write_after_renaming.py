"""Usage: write_after_renaming.py DISK SERIAL SCRIPT. Chooses the disk, runs the script, writes."""

import subprocess
import sys

from nvmetune.host import Host
from nvmetune.measure.planning import make_outline
from nvmetune.measure.request import Request
from nvmetune.measure.runner import Runner

disk, serial, script = sys.argv[1:]
outline = make_outline(Host(), Request("sweep", (disk,), 1, depths=(1,), workload="randwrite"))
subprocess.run(["bash", "-ec", script], check=True)
print(Runner(outline, lambda _: serial, lambda _: None).run().error)
