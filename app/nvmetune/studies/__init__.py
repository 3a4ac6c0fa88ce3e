"""Every study, by the question that it answers."""

from nvmetune.studies import (
    adq,
    blocks,
    comparisons,
    custom,
    fsync,
    idle,
    interference,
    job,
    layers,
    load_curve,
    many_drives,
    modes,
    optimize,
    paging,
    prove,
    qualifying,
    quick,
    scaling,
    spdk,
    sustained,
    tcp,
    why,
)

BY_QUESTION = {
    "How fast is it?": (quick.QUICK, why.WHY, paging.PAGING, sustained.SUSTAINED),
    "Why does it feel slow?": (interference.INTERFERENCE, idle.IDLE, layers.LAYERS),
    "How does it take a load?": (scaling.SWEEP, fsync.FSYNC, load_curve.LOAD_CURVE, blocks.BLOCKS),
    "Would tuning help?": (
        prove.PROVE,
        optimize.OPTIMIZE,
        comparisons.STEPS,
        comparisons.TURBO,
        comparisons.LOCALITY,
    ),
    "What does the software cost?": (modes.MODES, modes.POLLING, spdk.DEPTHS, spdk.TOOLS),
    "Does it scale?": (many_drives.DRIVES, many_drives.CORES_STUDY),
    "Does it meet its data sheet?": (modes.SPEC, qualifying.PRECONDITION, qualifying.QUALIFY),
    "What does my own load do?": (custom.CUSTOM, job.JOB),
    "How fast is it over the network?": (*tcp.NETWORK_STUDIES, adq.ADQ),
}
STUDIES = {study.name: study for group in BY_QUESTION.values() for study in group}
