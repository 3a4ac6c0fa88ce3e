"""What can be missing from a watch."""

from nvmetune.results.caveats import qualifying, voiding

NOT_COUNTED = voiding(
    "not-counted",
    "The kernel counts nothing on {device}, since its iostats setting is off, so it may be busy. "
    "If nvmetune turned that off, `nvmetune undo --only iostats` turns it on. Otherwise write 1 "
    "to its queue/iostats file under /sys.",
)
PARTLY_COUNTED = qualifying(
    "partly-counted", "iostats was off for a time. The figures are of the {counted} that it was on."
)
VANISHED = qualifying(
    "vanished", "{device} vanished during the watch. `journalctl -k` may say why."
)
