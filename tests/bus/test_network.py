"""The network profiles, on a made-up card. The lab has a real kernel's, which cannot do ADQ."""

import pytest

from nvmetune_core.errors import Failed, Refused
from nvmetune_core.subjects import Subject
from nvmetune_core.tunables.network import adq_values
from nvmetune_core.tunables.tunable import Change
from tests.support.machines import CARD
from tests.support.private_bus import HAS_USERS, wait_until

APPLY = ("apply", "--yes", "--profile")


@pytest.fixture
def card(machine):
    machine.add_card()


def statuses(tune, profile):
    findings = tune("check", "--profile", profile, "--json").json["findings"]
    return {finding["id"]: finding["status"] for finding in findings}


@pytest.mark.usefixtures("card")
@pytest.mark.parametrize(("profile", "most"), [("tcp-target", 32 << 20), ("tcp-host", 16 << 20)])
def test_buffers_follow_the_memory_and_no_limit_is_lowered(tune, machine, profile, most):
    before = machine.state()

    tune(*APPLY, profile)

    assert machine.read("proc/sys/net/ipv4/tcp_rmem") == f"4096 131072 {most}"
    assert machine.read("proc/sys/net/core/somaxconn") == "65535"
    assert machine.read("proc/sys/net/ipv4/tcp_mem") == "1 2 3"
    assert [machine.read(f"proc/irq/9{n}/smp_affinity_list") for n in range(4)] == list("0202")
    assert "fix" not in statuses(tune, profile).values()
    assert tune("undo").status == 0
    assert machine.state() == before


@pytest.mark.usefixtures("card")
def test_adq_follows_the_brief_in_the_drivers_order_and_is_undone_in_reverse(tune, machine):
    before = machine.state()

    classes = "num_tc 2 map 0 1 queues 2@0 1@2"
    match = "dst_ip 192.0.2.1 ip_proto tcp dst_port 4420"

    assert tune(*APPLY, "adq").status == 0

    assert machine.read("commands").splitlines() == [
        "ethtool -K eth0 hw-tc-offload on",
        "ethtool --set-priv-flags eth0 fw-lldp-agent off",
        "ethtool --set-priv-flags eth0 channel-pkt-inspect-optimize off",
        f"tc qdisc add dev eth0 root handle 4e56: mqprio {classes} hw 1 mode channel",
        "tc qdisc add dev eth0 ingress",
        f"tc filter add dev eth0 ingress protocol ip prio 20054 flower {match} skip_sw hw_tc 1",
        "ethtool -C eth0 adaptive-rx off adaptive-tx off rx-usecs 0 tx-usecs 500",
    ]
    assert [machine.read(f"{CARD}/queues/tx-{n}/xps_rxqs") for n in range(4)] == list("1248")
    assert set(statuses(tune, "adq").values()) == {"ok"}
    tune("undo")
    undone = [line.split()[1:3] for line in machine.read("commands").splitlines()[7:]]
    assert [words[0] for words in undone] == [
        "-C",
        "-C",
        "qdisc",
        "qdisc",
        "--set-priv-flags",
        "--set-priv-flags",
        "-K",
    ]
    assert machine.state() == before


@pytest.mark.parametrize(
    ("driver", "flags", "words"),
    [("mlx5_core", (), "Intel Ethernet 800"), ("ice", ["fw-lldp-agent"], "Intel's own ice driver")],
)
def test_a_card_without_adq_is_told_what_it_lacks_and_left_alone(
    tune, machine, driver, flags, words
):
    machine.add_card(driver, flags)

    assert words in tune("check", "--profile", "adq", "--json").json["findings"][0]["advice"]
    assert "Nothing to change" in tune(*APPLY, "adq").err


@pytest.mark.usefixtures("card")
@pytest.mark.parametrize(
    ("part", "theirs"), [("root", "qdisc htb 1: root"), ("ingress", "qdisc clsact ffff: parent")]
)
def test_the_users_own_queueing_discipline_is_never_replaced(tune, bus, machine, part, theirs):
    machine.write(f"{CARD}/tc/{part}", theirs)
    before = machine.state()
    steps = {"tc-offload": "on", "traffic-classes": "2", "adq-filter": "192.0.2.1:4420"}

    assert statuses(tune, "adq")["traffic-classes"] == "manual"
    with bus.client() as helper, pytest.raises(Failed, match="never replaces"):
        helper.apply([Change(name, value, Subject.card("eth0")) for name, value in steps.items()])

    assert machine.state() == before


@pytest.mark.usefixtures("card")
@pytest.mark.parametrize("ends_by", ["time", "a crash"])
def test_what_could_cut_the_connection_goes_back_unconfirmed(tune, bus, machine, ends_by):
    machine.write("confirm-within", 0.2 if ends_by == "time" else 600)

    assert "nvmetune confirm" in tune(*APPLY, "tcp-host", "--persist").err
    if ends_by == "time":
        wait_until(lambda: machine.read(f"{CARD}/mtu") == "9000")
    else:
        bus.kill_helper()

    status = tune("status", "--json").json
    assert machine.read(f"{CARD}/mtu") == "9000"
    assert {"mtu", "tcp-buffers"} & {kept["id"] for kept in status["kept"]} == {"tcp-buffers"}
    assert tune("confirm").status == 3


@pytest.mark.usefixtures("card")
@pytest.mark.parametrize("ends_by", ["undo", "time"])
def test_the_cards_vlans_get_their_mtu_back_with_it(tune, machine, ends_by):
    machine.put(f"{CARD}/upper_eth0.7")
    machine.put(f"{CARD}.7/upper_box")
    machine.put(f"{CARD}.7", mtu=8996)
    machine.put("sys/class/net/box", mtu=4000)
    before = machine.state()
    machine.write("confirm-within", 3 if ends_by == "time" else 600)

    tune(*APPLY, "tcp-host", "--only", "mtu")
    lowered = machine.read("sys/class/net/box/mtu")
    if ends_by == "undo":
        tune("undo")

    wait_until(lambda: machine.state() == before)
    assert lowered == "1500" or ends_by == "time"


@pytest.mark.usefixtures("card")
def test_the_delays_are_read_and_set_as_a_current_ethtool_prints_them(tune, machine):
    machine.put(f"{CARD}/ethtool-c", **{"adaptive-rx": "off", "adaptive-tx": "off"})
    assert statuses(tune, "tcp-host")["nic-coalescing"] == "fix"

    tune(*APPLY, "tcp-host", "--only", "nic-coalescing")

    assert [machine.read(f"{CARD}/ethtool-c/{way}-usecs") for way in ("rx", "tx")] == ["50", "50"]


@pytest.mark.usefixtures("card")
def test_an_initiators_filter_takes_what_comes_from_the_target(bus, machine):
    before = machine.state()
    steps = adq_values(2, "192.0.2.9", 4420, is_initiator=True)

    with bus.client() as helper:
        helper.apply([Change(name, value, Subject.card("eth0")) for name, value in steps.items()])
        assert "src_ip 192.0.2.9 ip_proto tcp src_port 4420" in machine.read(f"{CARD}/tc/filter")
        helper.undo()

    assert machine.state() == before


@pytest.mark.usefixtures("card")
def test_a_confirmed_change_stays_and_returns_at_the_next_boot(tune, bus, machine):
    tune(*APPLY, "tcp-host", "--only", "mtu", "--persist")
    if HAS_USERS:
        with bus.client("daemon") as other, pytest.raises(Refused):
            other.confirm_changes()

    assert tune("confirm").status == 0

    bus.kill_helper()
    machine.new_boot_id()
    machine.write(f"{CARD}/mtu", 9000)
    assert [change["state"] for change in tune("status", "--json").json["changes"]] == ["in-force"]
    assert machine.read(f"{CARD}/mtu") == "1500"


@pytest.mark.usefixtures("card")
def test_the_export_holds_the_cards_commands(tune):
    script = tune("export", "shell", "--profile", "adq", "--also", "traffic-classes").out

    assert "tc qdisc add dev eth0 ingress && tc filter add dev eth0 ingress protocol" in script
    assert "net.core.wmem_max=>16777216" in tune("export", "tuned", "--profile", "tcp-host").out
