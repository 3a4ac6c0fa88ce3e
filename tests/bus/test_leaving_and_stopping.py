"""A call that waits for a leaving helper to make way."""

import threading

import pytest

from nvmetune.bus.channel import BusChannel
from nvmetune_core.errors import Busy, ErrorId, Failed


def test_it_is_not_sent_again_once_it_has_been_stopped():
    stop = threading.Event()
    sent = []

    class AlwaysLeaving(BusChannel):
        def send(self, method, *_):
            sent.append(method)
            if len(sent) == 2:
                stop.set()
            raise Busy("The helper is shutting down.", ErrorId.LEAVING)

    with pytest.raises(Failed) as failure:
        AlwaysLeaving(connection=None).call("Apply", ([],), stop)

    assert failure.value.id is ErrorId.STOPPED
    assert len(sent) == 2
