"""A stand-in for biolatency's output, in the form that the lab's real one prints."""

from tests.support.private_bus import CHECKOUT


def install_tracer(bus, machine):
    machine.write("usr/sbin/biolatency", "")
    machine.write("trace", "Tracing block device I/O... Hit Ctrl-C to end.")
    machine.write("proc/diskstats", " 259 0 nvme0n1 1 2 3\n 259 7 nvme2c2n1 1 2 3")
    bus.serve(machine, CHECKOUT / "tests/support/tracer_launcher.py")


def histogram_text(disk, flags, counts):
    """`counts` go by the least microseconds of each row."""
    rows = [
        f"{least:>10} -> {max(2 * least - 1, 1):<10} : {count:<8} |{'*' * 8:<40}|"
        for least, count in counts.items()
    ]
    heading = f"\ndisk = {disk}\tflags = {flags}\n     usecs               : count    distribution"
    return "\n".join([heading, *rows, ""])


def trace(machine, text):
    with open(machine.root / "trace-pipe", "w") as pipe:
        pipe.write(text)
