"""The terms that a newcomer meets, in plain words."""

import re

#: By the term: what finds it in a text, and what it means.
_TERMS = {
    "Queue depth (QD)": (
        r"\bQD\b|[Dd]epths?\b|Q\d+T\d",
        "Requests in hand at once: one or two in everyday use. Q8T1 is eight, from one thread.",
    ),
    "IOPS": (r"IOPS", "Requests finished in a second. It matters for many small files."),
    "MB/s": (r"MB/s", "Millions of bytes a second. It matters for large files."),
    "Latency": (r"[Ll]atency|µs", "The wait for one request. A µs is a millionth of a second."),
    "Percentile": (
        r"\bp\d\d|[Pp]ercentile|\btail\b",
        "p99 is the wait that 99 in 100 requests stay under. The slow rest is called the tail.",
    ),
    "Sequential and random": (
        r"SEQ|RND|[Ss]equential|[Rr]andom",
        "Blocks in order, as in a large file, or scattered. 4K and 1M are the block's size.",
    ),
    "Scratch file": (
        r"scratch file",
        "A temporary file to measure on. Your own files stay as they are.",
    ),
    "Engine": (
        r"[Ee]ngine|io_uring|libaio|pvsync2",
        "The way in which requests are handed to Linux. The default is the best one here.",
    ),
    "fio": (r"\bfio\b", "The standard program for putting load on a drive."),
    "PCIe": (
        r"PCIe|[Ll]anes\b",
        "The drive's connection. Each generation doubles its speed, and x4 means four lanes.",
    ),
    "Chipset": (
        r"[Cc]hipset",
        "A hub on the board, whose devices share one link to the processor.",
    ),
    "NUMA node": (
        r"NUMA|\bnode\b",
        "A processor with its own memory and slots. Crossing over takes time.",
    ),
    "Governor": (r"[Gg]overnor", "The rule by which Linux sets the processor's speed."),
    "SMT": (r"SMT", "Two threads sharing each core; Intel calls it Hyper-Threading."),
    "Scheduler": (
        r"[Ss]cheduler",
        "A part of Linux that reorders requests before the drive gets them.",
    ),
    "Interrupt": (
        r"[Ii]nterrupt|IRQ|irq",
        "A device's signal to the processor that it has finished.",
    ),
    "Polling": (
        r"[Pp]oll",
        "Asking the drive again and again, in place of waiting for its interrupt.",
    ),
    "Preconditioning": (
        r"[Pp]recondition",
        "Writing to a drive until it is as slow as it gets in long use, so that figures last.",
    ),
    "Knee": (r"\b[Kk]nee\b", "The depth beyond which the drive gets hardly any faster."),
    "Interval": (r"[Ii]nterval", "The range in which the true change lies, given the runs' noise."),
    "SPDK": (r"SPDK", "A kit with which a program commands a drive directly, without Linux."),
    "IOMMU": (r"IOMMU", "Hardware that keeps a device within the memory that it was given."),
    "Initiator": (
        r"[Ii]nitiator",
        "The machine that uses a drive which another, the target, serves.",
    ),
    "MTU": (r"MTU|[Jj]umbo", "The largest network packet. 9000 bytes is called jumbo."),
    "RDMA": (r"RDMA|iWARP|RoCE", "Network cards that move data without the processor's help."),
    "ADQ": (r"ADQ", "Queues in an Intel network card that are set aside for one application."),
    "Swap": (r"\b[Ss]wap\b|[Pp]aging", "Room on a drive for memory that is not needed just now."),
}


def terms_in(text: str) -> list[tuple[str, str]]:
    return [(term, words) for term, (mark, words) in _TERMS.items() if re.search(mark, text)]
