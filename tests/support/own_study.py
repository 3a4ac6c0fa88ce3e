"""A study of one load that a test makes, for what no single option can ask for."""

from dataclasses import replace

from nvmetune.measure.schedule import Schedule
from nvmetune.studies import STUDIES


def study_of(monkeypatch, load_of):
    """`load_of(context, target)` gives its load. Returns the study's name."""

    def schedule(context):
        (target,) = context.targets
        load = load_of(context, target)
        return Schedule(context, [context.job(context.key_of(load), target, load)])

    monkeypatch.setitem(STUDIES, "sweep", replace(STUDIES["sweep"], schedule=schedule))
    return "sweep"
