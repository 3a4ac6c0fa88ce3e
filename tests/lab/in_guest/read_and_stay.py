"""Usage: read_and_stay.py DISK READS. Writes their mean microseconds to /run/read-us, and stays."""

import mmap
import os
import signal
import sys
import time
from pathlib import Path

disk = os.open(sys.argv[1], os.O_RDONLY | os.O_DIRECT)
reads = int(sys.argv[2])
block = mmap.mmap(-1, 8192)
began = time.monotonic()
for number in range(reads):
    os.preadv(disk, [block], number << 16)
Path("/run/read-us").write_text(str(1e6 * (time.monotonic() - began) / reads))
signal.pause()
