"""Caveats of runs that have a budget of time."""

from nvmetune.results.caveats import qualifying

CUT_OFF = qualifying(
    "cut-off", "Requests were still waiting when the step's time was up, and are not counted."
)
