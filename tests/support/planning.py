"""Plans a study on a made-up machine, without running it."""

import pytest

from nvmetune.measure.planning import make_outline
from nvmetune.measure.request import Request
from nvmetune_core.errors import Refused


def outline(machine, target, study="sweep", **options):
    return make_outline(machine.host(), Request(study, (str(target),), **options))


def refusal(machine, target, study="sweep", kind=Refused, **options):
    with pytest.raises(kind) as raised:
        outline(machine, target, study, **options)
    return str(raised.value)
