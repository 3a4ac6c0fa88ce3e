"""Every study, in the order that they are offered."""

from nvmetune.measure.studies import contrasts, custom, ladders, modes, optimize, prove

_ALL = (
    ladders.SWEEP,
    prove.PROVE,
    optimize.OPTIMIZE,
    contrasts.STEPS,
    contrasts.TURBO,
    contrasts.LOCALITY,
    modes.MODES,
    modes.POLLING,
    modes.SPEC,
    ladders.DRIVES,
    ladders.CORES,
    custom.CUSTOM,
)
STUDIES = {study.name: study for study in _ALL}
