#!/bin/sh
# Exported by nvmetune. Drive settings apply to every NVMe drive of the machine.
# Run it as root. It keeps no journal: a restart is the way back.
set -u
status=0

put() {  # value, files...
    value=$1; shift
    for file in "$@"; do
        # An offline CPU's files cannot be read, and take no writes.
        cat "$file" >/dev/null 2>&1 || continue
        printf '%s\n' "$value" > "$file" || { echo "could not set $file" >&2; status=1; }
    done
}

# I/O scheduler: An NVMe drive orders its own work, and a scheduler adds CPU time and a lock.
# Only for swap does mq-deadline help, by letting reads pass writes. Cost: With none, I/O
# priorities (ionice) no longer apply.
put none /sys/class/nvme/nvme*/nvme*n*/queue/scheduler

exit "$status"
