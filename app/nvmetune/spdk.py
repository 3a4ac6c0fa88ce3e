"""Finding SPDK, and handing a build of it to the helper."""

import contextlib
import os
from collections.abc import Iterator
from typing import BinaryIO

import msgspec

from nvmetune import folders
from nvmetune.errors import BadInput, HelperMissing
from nvmetune.files import StoredFile, UnusableFile
from nvmetune.host import Host
from nvmetune_core.errors import Error, Refused, cause
from nvmetune_core.spdk import parts
from nvmetune_core.spdk.parts import Spdk

FORMAT = 1
_PIECE_BYTES = 4 << 20
VARIABLE = "NVMETUNE_SPDK_DIR"
WHERE_TO_GET = (
    "Distributions do not package SPDK. Get 24.09 or later from spdk.io, build it, and give its "
    "folder to `nvmetune spdk use` or to the wizard."
)


class _Remembered(msgspec.Struct):
    format: int
    folder: str


def for_drives(host: Host) -> Spdk:
    """The one that the helper may run."""
    try:
        with host.helper() as helper:
            return helper.spdk()
    except HelperMissing:
        return Spdk("", [])


def own_bdevperf() -> str:
    """The one that the user runs, on the null device."""
    named = os.environ.get(VARIABLE)
    places = [named] if named else [_remembered(), *parts.PREFIXES]
    for folder in filter(None, places):
        if program := parts.find_parts(folder).get("spdk-bdevperf"):
            return os.path.abspath(program)
    if named:
        raise BadInput(f"{VARIABLE} names {named}, which has no build/examples/bdevperf.")
    raise Refused(f"No bdevperf was found. {WHERE_TO_GET} Or name it in {VARIABLE}.")


def use(host: Host, folder: str) -> Spdk:
    if not (paths := parts.find_parts(folder)):
        raise BadInput(
            f"{folder} holds none of SPDK's programs. Give the folder that has build/bin in it, "
            "after `make` has run."
        )
    with contextlib.ExitStack() as files, host.helper() as helper:
        try:
            opened = {name: files.enter_context(open(path, "rb")) for name, path in paths.items()}
        except OSError as error:
            raise BadInput(f"{error.filename} cannot be read: {cause(error)}.") from None
        found = helper.use_spdk({name: _pieces(file) for name, file in opened.items()})
    _memory().save(_Remembered(FORMAT, os.path.abspath(folder)))  # For the null device.
    return found


def forget(host: Host) -> Spdk:
    with host.helper() as helper:
        return helper.use_spdk({})


def facts(spdk: Spdk) -> list[tuple[str, str]]:
    if not spdk.version:
        with contextlib.suppress(Error):
            version = parts.version_in(own_bdevperf()) or "unknown"
            advice = "None. Give the helper a build with `nvmetune spdk use`."
            return [("For spdk:null", f"Version {version}"), ("For drives", advice)]
        return [("SPDK", f"None. {WHERE_TO_GET}")]
    states = [(name, spdk.problem_with(name) or "ready") for name in parts.PLACES]
    return [("Version", spdk.version), *states]


def _pieces(file: BinaryIO) -> Iterator[bytes]:
    """At least one, so that an empty file is refused for what it is."""
    try:
        yield file.read(_PIECE_BYTES)
        while piece := file.read(_PIECE_BYTES):
            yield piece
    except OSError as error:
        raise BadInput(f"{file.name} cannot be read: {cause(error)}.") from None


def _memory() -> StoredFile[_Remembered]:
    return StoredFile(folders.spdk_file(), _Remembered, "nvmetune's record of SPDK", FORMAT)


def _remembered() -> str | None:
    try:
        return _memory().read().folder
    except UnusableFile:
        return None
