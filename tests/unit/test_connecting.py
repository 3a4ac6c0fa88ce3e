"""The helper's connection to a target. The lab has the real udev and the real kernel."""

import errno
import socket
import threading

import pytest

from nvmetune_core.errors import Failed
from nvmetune_core.fabric import Attachment, Connection, Portal
from nvmetune_core.tunables.controls import ABSENT, PRESENT
from nvmetune_helper import link
from nvmetune_helper.host_identity import usual_identity
from nvmetune_helper.kernel_host import KernelHost
from tests.support.made_up_kernel import MadeUpKernel

THEIRS = Portal("127.0.0.1", 4420, "nqn.2020-01.example:theirs")
ONE = "11111111-2222-3333-4444-555555555555"
OTHER = "aaaaaaaa-bbbb-cccc-dddd-eeeeeeeeeeee"
NAME = "nqn.2014-08.org.nvmexpress:uuid:"


@pytest.mark.parametrize(
    ("files", "identity"),
    [
        ({"hostnqn": NAME + ONE}, (NAME + ONE, ONE)),
        ({"hostid": ONE}, (NAME + ONE, ONE)),
        ({"hostnqn": "nqn.2020-01.a:b", "hostid": ONE}, ("nqn.2020-01.a:b", ONE)),
        ({"hostnqn": "nqn.2020-01.a:b"}, ("nqn.2020-01.a:b", OTHER)),
        ({}, (NAME + OTHER, OTHER)),
        ({"config.json": f'[{{"hostnqn": "{NAME}{ONE}"}}]', "hostnqn": "x"}, (NAME + ONE, ONE)),
        ({"config.json": "{broken", "hostid": ONE}, (NAME + ONE, ONE)),
    ],
)
def test_the_hosts_name_and_id_follow_from_each_other_or_the_firmware(machine, files, identity):
    machine.put("etc/nvme", **files)
    machine.write("sys/class/dmi/id/product_uuid", OTHER)

    assert usual_identity(machine.host().system) == identity


def test_udev_is_kept_away_before_the_connection_and_a_failed_one_leaves_no_rule(machine):
    machine.put("run/udev")
    rules_at_connecting = []

    def rules():
        return [file.read_text() for file in machine.root.glob("run/udev/rules.d/*.rules")]

    class Refusing(MadeUpKernel):
        def write(self, path, value):
            rules_at_connecting.extend(rules())
            raise OSError(errno.ECONNREFUSED, "Connection refused")

    system = Refusing(str(machine.root))
    with pytest.raises(Failed, match="Nothing listens"):
        KernelHost(system, THEIRS.nqn, Connection("kernel", [Attachment(THEIRS)], 0)).write(PRESENT)
    after_a_crash = KernelHost(system, THEIRS.nqn)
    assert after_a_crash.read() == PRESENT
    after_a_crash.write(ABSENT)

    (rule,) = rules_at_connecting
    assert f'ATTRS{{subsysnqn}}=="{THEIRS.nqn}"' in rule
    assert (rules(), after_a_crash.read()) == ([], ABSENT)


@pytest.fixture
def tries(monkeypatch):
    """Each try meets the next of these errors."""
    errors = []

    def connect(*_):
        raise errors.pop(0)

    monkeypatch.setattr(socket, "create_connection", connect)
    monkeypatch.setattr(link, "_ONE_TRY_S", 0)
    return errors


def test_a_link_that_is_down_is_waited_for_and_a_refusal_is_not(tries):
    tries += [OSError(errno.ENETUNREACH, ""), OSError(errno.EHOSTUNREACH, ""), TimeoutError()]
    tries += [ConnectionRefusedError(errno.ECONNREFUSED, ""), TimeoutError()]

    link.wait_for_link(THEIRS, threading.Event())

    assert len(tries) == 1


def test_a_link_that_stays_down_is_named(tries, monkeypatch):
    tries.append(TimeoutError())
    monkeypatch.setattr(link, "PATIENCE_S", 0)

    with pytest.raises(Failed, match="after a card was changed"):
        link.wait_for_link(THEIRS, threading.Event())


def test_a_link_that_drops_just_before_the_connection_is_waited_for_again(machine):
    answers = [OSError(errno.ETIMEDOUT, "timed out"), OSError(errno.ECONNREFUSED, "refused")]
    left_at_waiting = []

    class Dropping(MadeUpKernel):
        def write(self, path, value):
            raise answers.pop(0)

    connection = Connection("kernel", [Attachment(THEIRS)], 0)
    host = KernelHost(
        Dropping(str(machine.root)),
        THEIRS.nqn,
        connection,
        wait_for_link=lambda: left_at_waiting.append(len(answers)),
    )

    with pytest.raises(Failed, match="Nothing listens there"):
        host.write(PRESENT)

    assert left_at_waiting == [1]
