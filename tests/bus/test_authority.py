"""Who may call what, and what bad arguments do."""

import pytest
from jeepney import DBusAddress, new_method_call

from nvmetune_core import interface
from nvmetune_core.errors import (
    Busy,
    Dismissed,
    ErrorId,
    Failed,
    InvalidRequest,
    NoAgent,
    NotAuthorized,
    Refused,
)
from nvmetune_core.fabric import OUR_NQN
from nvmetune_core.keyed import to_variants
from nvmetune_core.records import DriveRequest
from nvmetune_core.subjects import Subject
from nvmetune_core.tunables.tunable import Change
from tests.support.loads import on_drives
from tests.support.machines import DRIVE_BYTES, SPARE, SYSTEM
from tests.support.private_bus import HAS_USERS, wait_until
from tests.support.processes import holders_of

GOVERNOR = Change("governor", "performance")
PORTAL = ("127.0.0.1", 4420, f"{OUR_NQN}test", f"DHHC-1:00:{'A' * 48}:")
SOCKETS = ("posix", "on", False)
OPEN_TO_ALL = dict.fromkeys(("GetVersion", "ReadStatus", "GetSpdk", "GetHostView", "GetFio"), ())
#: They act only on what is their caller's own, as the tests of each show.
ONES_OWN = {
    "ConfirmChanges": (),
    "StopCalls": (),
    "SendSpdkPart": ("spdk-perf", b"x"),
    "FinishSpdk": (),
    "ReadJob": (1, 2**40),
    "StopJob": (1,),
    "ReadTrace": (),
    "ReadPrograms": (),
    "ReadOpenDisks": (1,),
    "StopWatch": (),
}
NEED_POLKIT = {
    "Apply": ([GOVERNOR],),
    "Undo": (["governor"], [("machine", "")], True, False),
    "ReadFacts": ([("drive-logs", ("drive", SPARE))], True),
    "TurnOffSwap": ("/dev/zram0", False),
    "BeginSpdk": (),
    "StartWatch": (),
    "AcquireLease": (
        [(SPARE, "nvme0n1", "read")],
        ["randread"],
        ["governor"],
        [(f"{SYSTEM}-part1", "nvme1n1p1")],
    ),
}


def rows(*load):
    return [(to_variants(stream), list(subjects)) for stream, subjects in load]


NEED_THE_LEASE = {
    "SetLeaseChanges": ([GOVERNOR],),
    "KeepLeaseChanges": ([GOVERNOR],),
    "LiftChanges": ([GOVERNOR],),
    "DescribeDrive": (SPARE,),
    "ConfirmDrive": (SPARE, "SERIAL0"),
    "Discard": (SPARE, 0, 4096),
    "OpenLayers": (SPARE, "nvme0n1", 1 << 20),
    "SampleBlankShare": (("drive", SPARE),),
    "ChooseWindow": (("drive", SPARE), 1 << 20, 0.05),
    "RebindForPolling": (SPARE, 1),
    "BindForSpdk": ([SPARE], False),
    "PrepareFabric": ("export",),
    "ClearNext": (SPARE, 4096),
    "Export": (("kernel", [(PORTAL, [SPARE])], 1, [0], SOCKETS, 0, 0),),
    "ReadTargetWork": (),
    "Connect": (("kernel", [(PORTAL, [512])], 0, 0, 0, 2**40, SOCKETS, False),),
    "Disconnect": (),
    "MakeSwap": ((SPARE, 2**40, False, False, False),),
    "StartLoad": (rows(on_drives(SPARE)),),
    "ReleaseLease": (),
}
CALLS = OPEN_TO_ALL | ONES_OWN | NEED_POLKIT | NEED_THE_LEASE
BAD_TEXTS = ("../../etc/passwd", "governor\nfilename=/etc/passwd", "x" * 2_000_000, "%s\x1b[2J")
needs_users = pytest.mark.skipif(not HAS_USERS, reason="Only root can call as two users.")


def lease(helper, access="write", patterns=("randread", "randwrite"), tunables=("governor",)):
    helper.acquire_lease([DriveRequest(SPARE, "nvme0n1", access)], patterns, tunables)


def spoiled(value):
    """Every copy of the arguments that has one bad value in it."""
    if isinstance(value, str):
        yield from BAD_TEXTS
    elif isinstance(value, list | tuple):
        kind = list if isinstance(value, list) else tuple
        for place, item in enumerate(value):
            for bad in spoiled(item):
                yield kind([*value[:place], bad, *value[place + 1 :]])
        if kind is list:
            yield (value or [0]) * 5000
    elif isinstance(value, dict):
        for key, (signature, item) in value.items():
            yield {other: each for other, each in value.items() if other != key} | {
                "x": ("b", True)
            }
            yield value | {key: ("av", [("d", 1.5)])}
            for bad in [2**64 - 1] if signature == "t" else spoiled(item):
                yield value | {key: (signature, bad)}
    elif type(value) is int:
        yield 2 ** (64 if value >> 32 else 32) - 1


def test_every_method_is_known_to_these_tests():
    assert set(CALLS) == set(interface.METHODS)


@pytest.mark.parametrize(
    "method", [pytest.param(m, marks=needs_users if m == "Undo" else ()) for m in NEED_POLKIT]
)
def test_polkit_guards(bus, machine, method):
    machine.write("proc/swaps", "Filename\n/dev/zram0 partition 1024 0 100")
    with bus.client("daemon") as other:
        other.apply([Change("scheduler", "none", Subject.drive(SPARE)), GOVERNOR])
    before = machine.state()
    bus.allow()

    with bus.client() as helper, pytest.raises(NotAuthorized):
        helper.call(method, *NEED_POLKIT[method])

    assert machine.state() == before


@pytest.mark.parametrize("lease_exists", [False, True])
def test_the_lease_guards(bus, machine, lease_exists):
    before = machine.state()
    with bus.client() as owner, bus.client() as other:
        if lease_exists:
            lease(owner)
            owner.confirm_drive(SPARE, "SERIAL0")
        for method, arguments in NEED_THE_LEASE.items():
            with pytest.raises(Refused, match="holds none"):
                other.call(method, *arguments)
        assert machine.state() == before


def test_bad_arguments_get_a_named_error_and_do_nothing(bus, machine):
    before = machine.state()
    tried = 0
    with bus.client() as helper:
        for method, arguments in CALLS.items():
            if method == next(iter(NEED_THE_LEASE)):
                lease(helper, "rebind", tunables=["governor", "export", "connect", "swap-area"])
            for signature, values in (("d", [1.5]), ("a{sv}", [{}]), ("ay", [b"\0"])):
                with pytest.raises(InvalidRequest):
                    helper.channel.send(method, signature, tuple(values))
            for bad in spoiled(arguments):
                with pytest.raises((InvalidRequest, Refused)) as raised:
                    helper.call(method, *bad)
                assert str(raised.value).isprintable()
                assert len(str(raised.value)) < 400
                tried += 1
        assert not holders_of(machine.root)

    assert tried > 80
    assert machine.state() == before
    assert "Traceback" not in bus.log


@pytest.mark.parametrize(
    ("allowed", "call"),
    [
        ("tune", lambda helper: helper.apply([GOVERNOR._replace(persist=True)])),
        ("tune", lambda helper: helper.apply([Change("poll-queues", "1")])),
        ("tune", lambda helper: lease(helper, "read", tunables=["poll-queues"])),
        ("read", lambda helper: lease(helper, "read")),
        ("read", lambda helper: lease(helper, "write", tunables=())),
        ("write", lambda helper: lease(helper, "rebind", tunables=())),
        ("rebind", lambda helper: lease(helper, "rebind-write", tunables=())),
        ("export", lambda helper: lease(helper, "write", tunables=["export"])),
        ("write", lambda helper: lease(helper, "write", tunables=["governor"])),
        ("rebind", lambda helper: lease(helper, "read", tunables=["export"])),
        ("rebind", lambda helper: lease(helper, "read", tunables=["connect"])),
        ("tune", lambda helper: lease(helper, "read", tunables=["swap-area"])),
    ],
)
def test_a_no_to_any_of_a_requests_actions_refuses_it(bus, allowed, call):
    bus.allow(allowed)

    with bus.client() as helper, pytest.raises(NotAuthorized):
        call(helper)


def test_the_one_prompt_is_for_overwriting_and_names_the_drive(mock_polkit_bus):
    mock_polkit_bus.allow(otherwise="ask")

    with mock_polkit_bus.client() as helper, pytest.raises(NoAgent):
        lease(helper, "rebind-write", tunables=["hugepages", "export"])

    prompts = [(action, details) for action, details, prompt in mock_polkit_bus.questions if prompt]
    named = dict.fromkeys(("drive", "device"), "nvme0n1 (Made-up SSD 0)")
    assert prompts == [("org.nvmetune.write", named)]


def test_a_rule_covers_slighter_actions_but_never_one_that_takes_a_drive(bus):
    bus.allow("tune", "write", otherwise="ask")

    with bus.client() as helper:
        with pytest.raises(NoAgent):
            lease(helper, "rebind-write")
        lease(helper, "read")


def test_a_sites_rule_can_go_by_the_drive(bus):
    if not bus.real_polkit:
        pytest.skip("Only the real polkitd runs rules.")
    bus.allow("read", otherwise="never-nvme1n1")

    with bus.client() as helper:
        with pytest.raises(NotAuthorized):
            helper.acquire_lease([DriveRequest(SYSTEM, "nvme0n1", "read")], [])
        lease(helper, "read", tunables=())


def test_root_keeps_the_machine_awake_for_the_length_of_a_lease(mock_polkit_bus):
    bus = mock_polkit_bus
    bus.start_mock("logind")
    wait_until(lambda: bus.has("org.freedesktop.login1"))
    manager = DBusAddress(
        "/org/freedesktop/login1", "org.freedesktop.login1", "org.freedesktop.login1.Manager"
    )

    def locks():
        return [each[:2] for each in bus.ask(new_method_call(manager, "ListInhibitors"))[0]]

    with bus.client() as helper:
        lease(helper, "read")
        assert locks() == [("sleep", "nvmetune")]
    wait_until(lambda: not locks())


def test_a_lease_allows_only_what_it_lists(bus):
    with bus.client() as helper:
        lease(helper, "read")
        for method, arguments in (
            ("StartLoad", (rows(on_drives(SPARE, SYSTEM)),)),
            ("StartLoad", (rows(on_drives(SPARE), on_drives(SYSTEM)),)),
            ("StartLoad", (rows(on_drives(SPARE, workload="read")),)),
            ("StartLoad", (rows(on_drives(SPARE, workload="randwrite")),)),
            ("StartLoad", (rows(on_drives(SPARE), on_drives(SPARE, workload="randwrite")),)),
            ("ConfirmDrive", (SPARE, "SERIAL0")),
            ("Discard", (SPARE, 0, 4096)),
            ("RebindForPolling", (SPARE, 1)),
            *((name, NEED_THE_LEASE[name]) for name in ("Export", "Connect", "MakeSwap")),
            ("SetLeaseChanges", ([Change("smt", "off")],)),
            ("LiftChanges", ([Change("smt", "off")],)),
            ("KeepLeaseChanges", ([Change("smt", "off")],)),
            ("KeepLeaseChanges", ([GOVERNOR._replace(persist=True)],)),
            ("SetLeaseChanges", ([GOVERNOR._replace(persist=True)],)),
        ):
            with pytest.raises(Refused, match="lease"):
                helper.call(method, *arguments)


@pytest.mark.parametrize(("access", "words"), [("read", "only to read"), ("write", "confirmed")])
def test_exporting_and_swapping_take_what_writing_takes(bus, access, words):
    with bus.client() as helper:
        lease(helper, access, tunables=["export", "swap-area"])
        for method, arguments in (
            ("Export", CALLS["Export"]),
            ("MakeSwap", ((SPARE, 0, False, False, False),)),
        ):
            with pytest.raises(Refused, match=words):
                helper.call(method, *arguments)


def test_a_kernel_argument_cannot_be_set_for_the_length_of_a_lease(bus):
    with bus.client() as helper:
        lease(helper, "read", tunables=["poll-queues"])

        with pytest.raises(Refused, match="needs a restart"):
            helper.set_lease_changes([Change("poll-queues", "1")])


def test_the_owner_goes_on_stops_and_undoes_without_another_prompt(bus, machine):
    before = machine.state()
    with bus.client() as helper:
        helper.apply([Change("smt", "off")])
        lease(helper, "read")
        bus.allow()

        helper.set_lease_changes([GOVERNOR])
        started = helper.start_load([on_drives(SPARE, runtime_ms=60_000)])
        assert helper.stop_job(started.job).ended
        helper.release_lease()
        helper.undo()

    assert machine.state() == before


@pytest.mark.parametrize("method", ["Apply", "TurnOffSwap", "BeginSpdk", "AcquireLease"])
def test_under_anothers_lease_nobody_is_asked_for_a_password_in_vain(bus, method):
    with bus.client() as first, bus.client() as second:
        lease(first, "read")
        bus.allow()

        with pytest.raises(Busy):
            second.call(method, *NEED_POLKIT[method])


def test_spdk_is_not_replaced_under_a_lease_that_began_meanwhile(bus):
    with bus.client() as first, bus.client() as second:
        second.call("BeginSpdk")
        lease(first, "read")

        with pytest.raises(Busy):
            second.call("FinishSpdk")


def test_a_rules_no_to_a_slighter_action_refuses_the_whole_request(bus):
    bus.allow("write")

    with bus.client() as helper, pytest.raises(NotAuthorized, match=r"org\.nvmetune\.tune"):
        lease(helper, "write", tunables=["governor"])


def test_without_polkit_nothing_is_allowed(mock_polkit_bus, machine):
    before = machine.state()
    mock_polkit_bus.stop_polkit()

    with mock_polkit_bus.client() as helper:
        with pytest.raises(Failed, match="polkit gave no answer"):
            helper.apply([GOVERNOR])
        assert not helper.fio().version

    assert machine.state() == before


@pytest.mark.parametrize("method", ["SetLeaseChanges", "KeepLeaseChanges", "ReleaseLease"])
def test_a_study_hears_of_a_setting_that_was_not_put_back(bus, machine, method):
    arguments = () if method == "ReleaseLease" else ([],)
    with bus.client() as helper:
        lease(helper, "read", tunables=["nomerges"])
        helper.set_lease_changes([Change("nomerges", "2", Subject.drive(SPARE))])
        queue = (machine.root / "sys/block/nvme0n1/queue").resolve().relative_to(machine.root)
        machine.write("refuses-writes", f"/{queue}/nomerges")

        with pytest.raises(Failed) as failure:
            helper.call(method, *arguments)

    assert failure.value.id is ErrorId.NOT_PUT_BACK


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (Change("poll-queues", "1"), "needs a restart"),
        (Change("mtu", "1500", Subject.card("eth0")), "must be confirmed"),
    ],
)
def test_only_what_can_be_made_again_unasked_is_lifted(bus, change, words):
    with bus.client() as helper:
        lease(helper, "read", tunables=[change.tunable])

        with pytest.raises(Refused, match=words):
            helper.lift_changes([change])


@pytest.mark.parametrize(
    ("method", "arguments", "words"),
    [
        ("Discard", (SPARE, DRIVE_BYTES - 512, 1024), "within the drive"),
        ("Discard", (SPARE, 0, 0), "within the drive"),
        ("Discard", (SPARE, 0, 4096), "cannot be purged"),
        ("OpenLayers", (SPARE, "nvme0n1", 1 << 20), "only reads"),
        ("RebindForPolling", (SPARE, 5), "from 1 to 4"),
        ("BindForSpdk", ([SPARE, SPARE], False), "each once"),
        ("Apply", ([],), "empty"),
        ("ConfirmChanges", (), "Nothing of yours"),
    ],
)
def test_a_confirmed_lease_is_still_held_to_sense(bus, machine, method, arguments, words):
    machine.write("no-discard", "")
    with bus.client() as helper:
        lease(helper, "rebind-write")
        helper.confirm_drive(SPARE, "SERIAL0")

        with pytest.raises((InvalidRequest, Refused), match=words):
            helper.call(method, *arguments)


def test_a_drive_on_a_fabric_is_not_rebound(bus, machine):
    machine.write("sys/class/nvme/nvme0/transport", "tcp")
    (machine.root / "sys/class/nvme/nvme0/device").unlink()
    with bus.client() as helper:
        lease(helper, "rebind")
        helper.confirm_drive(SPARE, "SERIAL0")

        with pytest.raises(Refused, match="not on the PCI bus"):
            helper.rebind_for_polling(SPARE, 1)


def test_nothing_is_undone_under_a_running_study(bus, machine):
    with bus.client() as first, bus.client() as second:
        lease(first, "read")
        first.set_lease_changes([GOVERNOR])
        tuned = machine.state()

        with pytest.raises(Busy):
            second.undo()

        assert machine.state() == tuned


def test_a_missing_agent_is_told_from_a_refusal(bus):
    bus.allow(otherwise="ask")

    with bus.client() as helper, pytest.raises(NoAgent):
        helper.apply([GOVERNOR])


def test_a_cancelled_prompt_is_told_from_a_refusal(mock_polkit_bus, machine):
    before = machine.state()
    mock_polkit_bus.allow(otherwise="cancel")

    with mock_polkit_bus.client() as helper, pytest.raises(Dismissed):
        helper.apply([GOVERNOR])

    assert machine.state() == before
