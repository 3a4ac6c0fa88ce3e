"""The records that cross the bus. The interface's XML file explains each field."""

from typing import NamedTuple

#: A change that could cut a connection goes back after this long, unless it is confirmed.
CONFIRM_WITHIN_S = 30


class Setting(NamedTuple):
    tunable: str
    drive: str
    value: str
    location: str
    original: str
    written: str
    reading: str
    lifetime: str
    state: str
    #: The user who made the change; empty for the caller's own.
    owner: str = ""


class KeptChange(NamedTuple):
    tunable: str
    value: str
    drive: str
    problem: str
    owner: str = ""


class Status(NamedTuple):
    settings: list[Setting]
    kept: list[KeptChange]
    notices: list[str]


class UndoOutcome(NamedTuple):
    tunable: str
    drive: str
    location: str
    original: str
    outcome: str
    reason: str = ""


class DriveRequest(NamedTuple):
    wwid: str
    name: str
    access: str


class DrivePart(NamedTuple):
    name: str
    size_bytes: int
    signatures: list[str]
    label: str


class SwapOrder(NamedTuple):
    wwid: str
    #: With 0, the whole drive.
    file_bytes: int
    persist: bool
    unencrypted: bool
    hibernation_too: bool


class FioExit(NamedTuple):
    ended: bool
    status: int
    messages: str
