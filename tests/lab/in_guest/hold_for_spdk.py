"""Usage: hold_for_spdk.py DISK SERIAL. Keeps a drive bound for SPDK until it is killed."""

import os
import sys
import time
from pathlib import Path

from nvmetune.host import Host
from nvmetune_core.records import DriveRequest
from nvmetune_core.tunables.tunable import Change

name = os.path.basename(sys.argv[1])
wwid = Path(f"/sys/block/{name}/wwid").read_text().strip()
with Host().helper() as helper:
    helper.acquire_lease([DriveRequest(wwid, name, "rebind")], ["randread"], ["hugepages"])
    helper.confirm_drive(wwid, sys.argv[2])
    helper.set_lease_changes([Change("hugepages", "1:16")])
    print(helper.bind_for_spdk([wwid], False), flush=True)
    time.sleep(600)
