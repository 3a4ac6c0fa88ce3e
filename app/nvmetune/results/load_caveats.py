"""Caveats of loads that pause, or that write through the page cache."""

from nvmetune.results.caveats import qualifying, voiding

NO_QUIET_PAUSE = voiding(
    "no-quiet-pause",
    "No read came after a pause in which the drive was left alone. Close what uses the drive, or "
    "measure for longer.",
)
PAUSES_UNCHECKED = qualifying(
    "pauses-unchecked",
    "The kernel keeps no count of this drive's requests, so other programs may have used it in "
    "the pauses.",
)
BUFFERED_WRITES = qualifying(
    "buffered-writes",
    "These writes went through the page cache. Their latency is the cache's, and their rate "
    "includes the time to write it out.",
)
