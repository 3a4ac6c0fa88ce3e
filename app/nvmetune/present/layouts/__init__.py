"""The layouts that have words, figures, tables or charts of their own."""

from nvmetune.present.layouts import (
    block_sizes,
    flushes,
    idle,
    interference,
    load_curve,
    modes,
    polling,
    watch,
    why,
)
from nvmetune.present.layouts.presentation import Presentation
from nvmetune.results.keys import Layout

_OWN = {
    Layout.WATCH: watch.PRESENTATION,
    Layout.WHY: why.PRESENTATION,
    Layout.BLOCK_SIZES: block_sizes.PRESENTATION,
    Layout.FLUSHES: flushes.PRESENTATION,
    Layout.LOAD_CURVE: load_curve.PRESENTATION,
    Layout.INTERFERENCE: interference.PRESENTATION,
    Layout.IDLE: idle.PRESENTATION,
    Layout.MODES: modes.PRESENTATION,
    Layout.POLLING: polling.PRESENTATION,
}


def presentation_of(layout: Layout) -> Presentation:
    return _OWN.get(layout, Presentation())
