"""NVMe over TCP between two guests, joined by a cable and a real sshd."""

import pypdf
import pytest

from tests.lab.leftovers import leaves_nothing

pytestmark = pytest.mark.full
THERE = "--target-host neighbour --address 192.0.2.2"
FROM_THERE = "--initiator-host neighbour --address 192.0.2.1"


def run(guest, study, options):
    return guest.nvmetune(f"run {study} --seconds 2 {options} --json").json


def test_either_ends_cores_scale_and_each_machine_is_in_the_report(guest, neighbour):
    with leaves_nothing(guest, neighbour):
        target = run(guest, "tcp-target-cores", f"{THERE} --workload read --pdf /share/tcp.pdf")
        host = run(guest, "tcp-host-cores", f"{FROM_THERE} --workload randwrite")

    assert [point["x"] for point in target["points"] + host["points"]] == [1, 2, 1, 2]
    assert [end["roles"] for end in target["ends"]] == [["target"], ["host"]]
    assert target["points"][0]["link_limit_iops"] == round(116e6 / (128 << 10))
    report = " ".join(
        page.extract_text() for page in pypdf.PdfReader(guest.share / "tcp.pdf").pages
    )
    assert all(words in report for words in ("Target: checklist", "Initiator: checklist"))
    assert not any(secret in report for secret in ("labhost", "neighbour", "192.0.2.2"))


def test_a_far_drive_is_written_only_with_a_key_and_once_it_is_confirmed(guest, neighbour):
    study = f"run tcp-connections {THERE} --workload randwrite --seconds 4 --json"
    study += f" --target {neighbour.disk('NODE1')}"
    has_keys = guest.kernel != "6.1"
    before = neighbour.checksum("NODE1")

    with leaves_nothing(guest, neighbour):
        guest.nvmetune(f"{study} --erase NODE0", status=3)
        assert neighbour.checksum("NODE1") == before
        done = guest.nvmetune(f"{study} --erase NODE1", status=0 if has_keys else 3)

    assert (neighbour.checksum("NODE1") != before) == has_keys
    if has_keys:
        assert set(done.json["points"][0]["figures"]) >= {"target_cores", "host_cores", "gbit_s"}
    else:
        assert "only with a key" in done.err


def test_a_link_that_drops_at_a_cards_change_is_waited_for(guest, neighbour):
    """ssh goes through the same cable, and bears a silence that would otherwise end the study."""
    card = guest.card
    with leaves_nothing(guest, neighbour):
        study = f"run tcp-mtu {THERE} --workload randread --repeats 2 --seconds 1"
        guest.start(f"nvmetune {study}", "study")
        mtu = f"/sys/class/net/{card}/mtu"  # Watched from within, to be there before the load is.
        guest.run(f"until test $(< {mtu}) = 9000 -o -s /tmp/study.status; do sleep 0.05; done")
        guest.monitor("set_link", name="cable", up=False)
        try:
            guest.run("sleep 14")
        finally:
            guest.monitor("set_link", name="cable", up=True)
        done = guest.finish("study")

    assert done.status == 0, done.err


def test_jumbo_frames_get_a_verdict(guest, neighbour):
    with leaves_nothing(guest, neighbour):
        result = run(guest, "tcp-mtu", f"{THERE} --workload randread --repeats 4 --seconds 1")

    assert (result["verdicts"][0]["blocks"], bool(result["verdict"])) == (2, True)


def test_two_initiators_run_together_and_add_up(guest, neighbour):
    """The first machine is the second initiator, through an sshd of its own."""
    guest.run(
        "echo 'SetEnv PYTHONPATH=/opt/app PATH=/opt/app/bin:/usr/bin' >> /etc/ssh/sshd_config"
    )
    guest.run("systemctl start ssh")
    trust = "echo 127.0.0.1 $(cat /etc/ssh/ssh_host_ed25519_key.pub) >> .ssh/known_hosts"
    guest.run(f"cp .ssh/id_ed25519.pub .ssh/authorized_keys; {trust}", "admin")
    both = "--initiator-host neighbour --initiator-host 127.0.0.1"

    with leaves_nothing(guest, neighbour):
        result = run(guest, "tcp-host-cores", f"{THERE} {both} --workload randread --depths 4")

    stats = result["points"][0]["read"]
    assert stats["iops"] * stats["mean_us"] / 1e6 == pytest.approx(2 * 4, rel=0.3)  # Little's law.


@pytest.mark.parametrize(
    ("ends", "fault", "status"), [(THERE, "stop", 130), (THERE, "cut", 3), (FROM_THERE, "cut", 3)]
)
def test_nothing_is_left_after_a_stop_or_a_cut_link(guest, neighbour, ends, fault, status):
    with leaves_nothing(guest, neighbour):
        guest.start(f"nvmetune run tcp-mtu {ends} --seconds 300", "study")
        guest.wait_for("grep -qs ^Measuring /tmp/study.err")
        if fault == "stop":
            guest.nvmetune("stop")
        else:
            guest.monitor("set_link", name="cable", up=False)
        try:
            assert guest.finish("study").status == status
            neighbour.wait_for("test ! -e /var/lib/nvmetune/journal.json")
        finally:
            guest.monitor("set_link", name="cable", up=True)


@pytest.mark.usefixtures("spdk_on_both")
def test_every_pairing_of_the_kernel_and_spdk(guest, neighbour):
    options = f"{THERE} --workload randread --seconds 4 -o /share/stacks.json"
    drive = f"--target {neighbour.disk('NODE1')} --erase NODE1 --target-stack spdk --size 16M"
    drive += " --engine spdk-bdevperf --initiator-cores 1"

    with leaves_nothing(guest, neighbour):
        stacks = run(guest, "tcp-stacks", options)
        served = run(guest, "tcp-host-cores", f"{THERE} {drive} --workload randread")

    assert len({point["series"] for point in stacks["points"] if point["read"]["samples"]}) == 4
    assert served["complete"]
