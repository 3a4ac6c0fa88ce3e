"""What only root can read, and who may ask for it."""

from xml.etree import ElementTree

import pytest

from nvmetune_core.actions import Action
from nvmetune_core.errors import InvalidRequest, NoAgent, NotAuthorized
from nvmetune_core.records import Access, DriveRequest
from nvmetune_core.subjects import MACHINE, Subject
from tests.support.machines import SPARE, SYSTEM
from tests.support.private_bus import CHECKOUT

READ_THE_SPARE = [DriveRequest(SPARE, "nvme0n1", Access.READ)]


def health_after_writing(helper, machine, content):
    (machine.root / "health-log").write_bytes(content)
    return helper.drive_logs([SPARE])[SPARE][0]


def test_only_health_is_free_and_only_for_a_user_at_the_machine():
    policy = ElementTree.parse(CHECKOUT / "resources/polkit/org.nvmetune.policy")

    actions = {action.attrib["id"]: action for action in policy.iter("action")}
    free = [
        (name, default.tag)
        for name, action in actions.items()
        for default in action.find("defaults")
        if not default.text.startswith("auth_admin")
    ]
    assert set(actions) == {f"org.nvmetune.{action}" for action in Action}
    assert free == [("org.nvmetune.read-health", "allow_active")]


def test_the_health_action_opens_nothing_else(bus, machine):
    bus.allow("read-health")

    with bus.client() as helper:
        assert health_after_writing(helper, machine, b"well") == b"well"
        with pytest.raises(NotAuthorized):
            helper.energy()
        with pytest.raises(NotAuthorized):
            helper.acquire_lease(READ_THE_SPARE, ["randread"])


def test_a_sites_rule_for_reading_still_covers_health(bus, machine):
    if not bus.real_polkit:
        pytest.skip("Only the real polkitd knows which action implies which.")
    bus.allow("read", otherwise="ask")

    with bus.client() as helper:
        assert health_after_writing(helper, machine, b"well") == b"well"


def test_the_prompt_for_health_names_the_drive(mock_polkit_bus):
    mock_polkit_bus.allow(otherwise="ask")

    with mock_polkit_bus.client() as helper, pytest.raises(NoAgent):
        helper.drive_logs([SYSTEM])

    details = dict.fromkeys(("drive", "device"), "nvme1n1 (Made-up SSD 1)")
    assert mock_polkit_bus.questions[-1] == ["org.nvmetune.read-health", details, 1]


def test_a_caller_can_ask_not_to_be_prompted(mock_polkit_bus):
    mock_polkit_bus.allow(otherwise="ask")

    with mock_polkit_bus.client() as helper, pytest.raises(NotAuthorized):
        helper.drive_logs([SYSTEM], may_prompt=False)

    assert [prompt for _, _, prompt in mock_polkit_bus.questions] == [0]


def test_without_a_lease_a_drive_is_questioned_only_so_often(bus, machine):
    with bus.client() as helper:
        seen = [health_after_writing(helper, machine, bytes([number]))[0] for number in range(12)]
        helper.acquire_lease(READ_THE_SPARE, [])

        assert seen == [*range(10), 9, 9]
        assert health_after_writing(helper, machine, b"fresh") == b"fresh"


def test_a_lease_covers_the_machine_and_its_own_drives_alone(bus, machine):
    zone = "sys/class/powercap/intel-rapl:0"
    machine.put(zone, name="package-0", energy_uj=5000, max_energy_range_uj=9000)
    with bus.client() as helper, bus.client() as other:
        helper.acquire_lease(READ_THE_SPARE, [])
        bus.allow()

        assert helper.energy() == [(5, 9)]
        assert list(helper.drive_logs([SPARE])) == [SPARE]
        with pytest.raises(NotAuthorized):
            helper.drive_logs([SPARE, SYSTEM])
        with pytest.raises(NotAuthorized):
            other.drive_logs([SPARE])


@pytest.mark.parametrize(
    "wanted", [("shadow", MACHINE), ("energy", Subject.drive(SPARE)), ("drive-logs", MACHINE)]
)
def test_only_the_catalogs_facts_are_read(bus, wanted):
    with bus.client() as helper, pytest.raises(InvalidRequest):
        helper.call("ReadFacts", [wanted], True)
