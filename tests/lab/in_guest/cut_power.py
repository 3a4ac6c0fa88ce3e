"""Usage: cut_power.py MOMENT. Resets the guest, unsynced, in the middle of a persistent apply."""

import os
import socket
import subprocess
import sys
import time

import faults

FAULT = "/run/nvmetune/fault"
NEXT_STEP = {"drop-in-written": "grub-mkconfig", "menu-replaced": "grub.cfg.nvmetune.new"}

if socket.gethostname() != "labhost":
    sys.exit("This resets the machine. It is for the lab's guest alone.")
subprocess.run(["nvmetune", "status"], check=True)
os.sync()
faults.arm_before(FAULT, NEXT_STEP[sys.argv[1]])
apply = subprocess.Popen(["nvmetune", "apply", "--persist", "--persist-also", "smt", "--yes"])
while os.path.exists(FAULT) and apply.poll() is None:
    time.sleep(0.02)
with open("/proc/sysrq-trigger", "w") as trigger:
    trigger.write("b")
