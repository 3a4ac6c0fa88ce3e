import os
import sys
import threading

import pytest

from nvmetune.errors import HelperLost
from nvmetune.measure.backends.fabric import ends
from nvmetune.measure.backends.fabric import lines as lines_module
from nvmetune.measure.backends.fabric.lines import Lines, Silent
from nvmetune.measure.backends.fabric.merging import follow_together
from nvmetune.measure.processes import Stopped
from nvmetune.measure.samples import Sample
from nvmetune.results.tally import stats_of, tally_from
from nvmetune_core.errors import Failed
from tests.support.machines import CARD


@pytest.fixture
def ssh(tmp_path, monkeypatch):
    """A stand-in that runs this script in place of the other machine's command."""

    def write(script):
        (tmp_path / "ssh").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "ssh").chmod(0o755)

    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    return write


def test_a_cards_ceiling_is_the_briefs(nvmetune, machine):
    machine.add_card()
    machine.write(f"{CARD}/mtu", 1500)
    machine.write(f"{CARD}/device/infiniband/irdma0/node_type", "4: RNIC")

    seen = nvmetune("inspect", "--json", host=machine.host()).json

    assert (seen["cards"][0]["limit_iops"], seen["cards"][0]["link"]) == (2_800_000, "PCIe 4.0 x16")
    assert [each["usable"] for each in seen["transports"]] == [True, True, True, False]
    machine.write(f"{CARD}/device/current_link_width", 4)
    assert nvmetune("inspect", "--json", host=machine.host()).json["cards"][0]["limit_mb_s"] == 7500


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--target-host=-oProxyCommand=x", "--address", "192.0.2.1"], "not a machine's name"),
        (["--target-host", "a b;c", "--address", "192.0.2.1"], "not a machine's name"),
        (["--target-host", "other"], "give the --address"),
        (["--address", "0.0.0.0"], "one interface's IP address"),
        (["--address", "127.0.0.1,hostnqn=x"], "one interface's IP address"),
        (["--port", "22"], "from 1024"),
        (["--target", "tcp://127.0.0.1/nqn.2020-01.a,b=c"], "not an NVMe qualified name"),
        (["--target", "tcp://127.0.0.1/nqn.2020-01.a", "--workload", "write"], "only read"),
        (["--target", "/var/tmp"], "has no drive"),
        (["--target", "nvme0n1", "--target", "/dev/nvme0n1"], "given twice"),
        (["--target", "nvme0n1", "--subsystems", "2"], "cannot be dealt out evenly"),
        (["--target", "tcp://127.0.0.1/nqn.2020-01.a", "--subsystems", "2"], "as it is"),
        (["--address", "127.0.0.1,127.0.0.2", "--subsystems", "1"], "needs a subsystem"),
        (["--address", "127.0.0.1", "--address", "127.0.0.1"], "each once"),
        (["--subsystems", "4", "--drives-per-initiator", "5"], "whole subsystems"),
        (["--subsystems", "4", "--drives-per-core", "3"], "a number that divides"),
        (["--target-cpus", "900"], "has no CPU 900"),
        (["--target-cpus", "3-1"], "goes backwards"),
        (["--target-cores", "500"], "not 500"),
        (["--target-cores", "1,2", "--target-host", "a", "--address", "::1"], "takes one number"),
        (["--initiator-cpus", "0", "--initiator-cores", "2"], "only 1 CPU listed"),
        (["--engine", "null"], "sends nothing"),
        (["--workload", "append"], "needs a folder"),
    ],
)
def test_bad_ends_are_refused_before_anything_starts(nvmetune, machine, options, words):
    refused = nvmetune("run", "tcp-host-cores", *options, host=machine.host())

    assert (refused.status, words in refused.err) == (2, True)


def test_initiators_rates_add_up_and_their_histograms_merge():
    def initiator(latency_ns, seconds):
        sample = Sample(0, 1, {"read": tally_from({latency_ns: 1000}, seconds, 4096)}, 1, 1, None)
        return lambda _, on_sample: on_sample(sample) or sample

    live = []
    last = follow_together(
        [initiator(10_000, 1), initiator(90_000, 2)], threading.Event(), live.append
    )

    stats = stats_of([last.tallies["read"]])
    assert (stats.iops, stats.mean_us, stats.percentiles_us["90"]) == (1500, 50, 90)
    assert live == [last]


def test_one_initiators_failure_ends_the_others():
    def failing(*_):
        raise Failed("the first")

    def waiting(stop, _):
        stop.wait()
        raise Stopped

    with pytest.raises(Failed, match="the first"):
        follow_together([waiting, failing], threading.Event(), print)


def test_silence_ends_a_connection():
    reading, writing = os.pipe()
    lines, heard = Lines(reading, writing), []
    lines.patience_s = 0
    os.write(writing, b'Welcome!\n[1]\n{"beat": 1}\n{"cut')

    with pytest.raises(Silent):
        heard.extend(lines)

    assert heard == [{"beat": 1}]


@pytest.mark.parametrize(
    ("script", "words"),
    [("exit 127", "no nvmetune command"), ("echo Host key changed >&2; exit 255", "key changed")],
)
def test_why_ssh_failed_is_said(ssh, script, words):
    ssh(script)

    with pytest.raises(HelperLost, match=words):
        ends.RemoteEnd("other", threading.Event())


def test_an_expected_outage_is_borne(monkeypatch):
    monkeypatch.setattr(lines_module, "_BEAT_S", 0.01)
    reading, writing = os.pipe()
    lines = Lines(reading, writing)
    lines.patience_s = 0
    lines.expect_outage()
    threading.Timer(0.2, lambda: lines.send(beat=1)).start()

    assert next(iter(lines)) == {"beat": 1}


def test_ssh_shares_no_connection(ssh):
    ssh('echo "$*" >&2; exit 255')

    with pytest.raises(HelperLost, match="-o ControlPath=none -- other"):
        ends.RemoteEnd("other", threading.Event())


def test_the_agent_answers_and_names_its_machine_in_errors(ssh):
    ssh(f"echo Welcome; exec '{sys.executable}' -m nvmetune agent")
    end = ends.RemoteEnd("other", threading.Event())
    try:
        facts = end.facts(["tcp-host"], ["127.0.0.1"])
        end.expect_outage()
        with pytest.raises(Failed, match=r"^other: The root helper cannot be reached"):
            end.helper.status()
    finally:
        end.close()

    assert "tcp-buffers" in {finding.id for finding in facts.findings}
