"""A machine at one end of a fabric: this one, or another through the user's own ssh."""

import functools
import threading
from typing import Protocol

import msgspec

from nvmetune import fio
from nvmetune.bus.client import HelperClient
from nvmetune.fio import Fio
from nvmetune.host import Host
from nvmetune.measure.backends.fabric.facts import BusySeconds, EndFacts, busy_seconds, look_at
from nvmetune.measure.backends.fabric.lines import Question
from nvmetune.measure.backends.fabric.ssh import SshChannel, check_destination
from nvmetune_core.errors import Failed
from nvmetune_core.fio.program import FioProgram

__all__ = ["End", "LocalEnd", "RemoteEnd", "check_destination"]


class End(Protocol):
    name: str

    @property
    def helper(self) -> HelperClient: ...

    def facts(self, profile_names: list[str], addresses: list[str]) -> EndFacts: ...

    def busy_seconds(self) -> BusySeconds: ...

    def expect_outage(self) -> None:
        """The way to it may be down for a while, from now on."""

    def fio(self) -> Fio:
        """The one that its helper runs."""

    def close(self) -> None: ...


class LocalEnd:
    name = "this machine"

    def __init__(self, host: Host) -> None:
        self._host = host

    @functools.cached_property
    def helper(self) -> HelperClient:
        return self._host.helper()

    def facts(self, profile_names: list[str], addresses: list[str]) -> EndFacts:
        return look_at(self._host, profile_names, addresses)

    def busy_seconds(self) -> BusySeconds:
        return busy_seconds(self._host.system)

    def expect_outage(self) -> None:
        pass

    def fio(self) -> Fio:
        return self._host.helpers_fio()

    def close(self) -> None:
        if "helper" in vars(self):
            self.helper.close()


class RemoteEnd:
    def __init__(self, name: str, stop: threading.Event) -> None:
        self.name = name
        self._channel = SshChannel(name, stop)
        #: The agent checks its own machine's helper, at the first call.
        self.helper = HelperClient(self._channel)

    def facts(self, profile_names: list[str], addresses: list[str]) -> EndFacts:
        described = self._channel.ask(Question.FACTS, (profile_names, addresses))
        try:
            return msgspec.json.decode(described, type=EndFacts)
        except (msgspec.DecodeError, TypeError) as error:
            raise Failed(f"{self.name} described itself in an unknown way: {error}.") from None

    def busy_seconds(self) -> BusySeconds:
        try:
            return msgspec.convert(self._channel.ask(Question.BUSY), BusySeconds)
        except msgspec.ValidationError:
            return {}

    def expect_outage(self) -> None:
        self._channel.expect_outage()

    def fio(self) -> Fio:
        try:
            return fio.usable(msgspec.convert(self._channel.ask(Question.FIO), FioProgram))
        except msgspec.ValidationError as error:
            raise Failed(f"{self.name} described its fio in an unknown way: {error}.") from None

    def close(self) -> None:
        self._channel.close()
