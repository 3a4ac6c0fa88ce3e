"""The layouts that have words, figures, tables or charts of their own."""

from nvmetune.present.layouts import idle, interference, modes, polling
from nvmetune.present.layouts.presentation import Presentation
from nvmetune.results.keys import Layout

_OWN = {
    Layout.INTERFERENCE: interference.PRESENTATION,
    Layout.IDLE: idle.PRESENTATION,
    Layout.MODES: modes.PRESENTATION,
    Layout.POLLING: polling.PRESENTATION,
}


def presentation_of(layout: Layout) -> Presentation:
    return _OWN.get(layout, Presentation())
