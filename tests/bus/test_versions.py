"""An app and a helper of different releases."""

import hashlib
from xml.etree import ElementTree

import pytest

from nvmetune.errors import HelperMismatch
from nvmetune_core import __version__, interface
from nvmetune_core.errors import ErrorId, InvalidRequest
from nvmetune_core.tunables.catalog import JOURNALLED
from tests.support.mock_services import MockService

#: Add a line for each new version, and never change one that a release has had.
DIGESTS = {3: "57d90374e3148e8d", 4: "d3e2c6613e35c19f", 5: "b7824030e80d2fa0"}


def digest():
    """Of what a confirmed plan rests on. A new workload, key or fact is just refused by name."""
    methods = ElementTree.canonicalize(interface.XML, strip_text=True)
    tunables = [
        (
            tunable.id,
            sorted(tunable.values) if hasattr(tunable.values, "__iter__") else vars(tunable.values),
            tunable.scope,
            tunable.permission,
            tunable.kernel_argument,
            tunable.may_disconnect,
        )
        for tunable in JOURNALLED.values()
    ]
    return hashlib.sha256(f"{methods}{tunables}".encode()).hexdigest()[:16]


def test_the_version_rises_with_the_interface_and_the_catalog():
    assert max(DIGESTS) == interface.VERSION
    assert digest() == DIGESTS[interface.VERSION], (
        "Raise the version in the interface's XML file, and add the new digest here."
    )


@pytest.mark.parametrize("ahead", [1, -1])
def test_any_other_version_is_named_and_not_worked_with(bus, monkeypatch, ahead):
    helpers = interface.VERSION
    monkeypatch.setattr(interface, "VERSION", helpers + ahead)

    with pytest.raises(HelperMismatch, match="stays in force") as mismatch:
        bus.client()

    assert f"(interface {helpers})" in mismatch.value.helper_version
    assert f"(interface {helpers + ahead})" in mismatch.value.app_version
    assert ("nvmetune helper install" in str(mismatch.value)) == (ahead == 1)


def test_beside_the_first_releases_helper_a_folder_is_still_measured(
    mock_polkit_bus, machine, nvmetune, folder
):
    bus = mock_polkit_bus
    first = MockService(bus, interface.BUS_NAME, interface.OBJECT_PATH, interface.INTERFACE)
    first.add_method("GetVersion", "", "u", "ret = 1")
    sweep = ("run", "sweep", "--size", "8M", "--seconds", "0.2", "--depths", "1", "--target")

    applied = nvmetune("apply", "--yes", host=bus.host(machine))
    measured = nvmetune(*sweep, folder, host=bus.host(machine))

    assert f"is version 0.1.0, and this nvmetune is {__version__}" in applied.err
    assert (applied.status, measured.status) == (3, 0)


@pytest.mark.parametrize(
    ("method", "signature", "arguments"), [("GetStatus", "", ()), ("Undo", "asb", ([], False))]
)
def test_an_earlier_apps_call_is_told_the_upgrade_step(bus, method, signature, arguments):
    with bus.client() as helper, pytest.raises(InvalidRequest, match="helper install") as error:
        helper.channel.send(method, signature, arguments)

    assert error.value.id is ErrorId.OTHER_RELEASE
