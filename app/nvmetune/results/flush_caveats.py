"""Caveats about whether a load's flushes reach a drive."""

from nvmetune.results.caveats import qualifying, voiding

FLUSHES_DROPPED = voiding(
    "flushes-dropped",
    "The flushes never reached {disks}, so a power cut can lose what was committed. A mount option "
    "such as nobarrier does that.",
)
NO_FLUSHES_SENT = qualifying(
    "no-flushes-sent",
    "The kernel sends no flushes to {disks}, which it lists as having no volatile cache. Commits "
    "are safe only if that is true, as it is with power-loss protection.",
)
FLUSHES_UNSEEN = qualifying(
    "flushes-unseen", "This system does not show whether the flushes reach a drive."
)
