"""The network and memory use cases through the same four steps."""

import pytest

from tests.support.machines import CARD


def choose_use_case(user, use_case):
    user.go_to("machine")
    user.click(user.window.machine_page.use_case_buttons[use_case])
    user.settle()


def test_the_local_path_shows_no_card_and_the_network_path_confirms_its_mtu(user, bus, machine):
    machine.add_card()
    window = user.open(bus.host(machine))
    assert list(window.machine_page.picture.buttons) == ["nvme0", "nvme1"]

    choose_use_case(user, "network")

    user.wait_to_read("untried on hardware")
    assert window.machine_page.picture.buttons["net:eth0"].isChecked()
    user.go_to("checklist")
    user.apply()
    assert "Does the network still work" in user.reads(user.dialog())
    user.click(user.dialog().confirm_button)
    user.wait_to_read("They are kept.")
    bus.kill_helper()
    assert {setting.state for setting in bus.host(machine).status().settings} == {"in-force"}
    assert machine.read(f"{CARD}/mtu") == "1500"


def test_swap_is_made_on_a_spare_drive_after_its_serial_number(user, bus, machine):
    window = user.open(bus.host(machine))
    choose_use_case(user, "memory")
    user.click(window.machine_page.picture.buttons["nvme0"])
    user.settle()
    user.go_to("checklist")

    user.click(window.checklist_page.swap_button)
    user.click(user.dialog().whole)
    user.click(user.dialog().confirm_button)
    user.type(user.dialog().focusWidget(), "SERIAL0")
    user.click(user.dialog().confirm_button)

    user.wait_to_read("nvme0n1 now holds swap.")
    user.wait_to_read("128 → 32")


@pytest.mark.parametrize(
    ("use_case", "runnable"),
    [
        ("drive", {"quick", "sweep", "prove", "optimize", "steps", "sustained", "custom"}),
        ("network", {"tcp-stacks", "tcp-host-cores", "tcp-connections"}),
        ("memory", {"paging", "prove", "steps"}),
    ],
)
def test_every_study_says_what_it_will_do_or_why_it_cannot(
    user, bus, machine, folder, use_case, runnable
):
    machine.write("proc/swaps", "Filename\n/dev/nvme0n1 partition 9900000 0 10")
    window = user.open(bus.host(machine))
    user.set_up_study(folder, 1)
    page = window.measure_page
    page.form.field("size_bytes").setText("64M")
    choose_use_case(user, use_case)
    user.go_to("measure")
    ready = set()

    for place in range(page.form.study.count()):
        if not page.form.study.itemData(place):  # A group's heading.
            continue
        page.form.study.setCurrentIndex(place)
        user.wait(lambda: not page.is_planning)
        words = page.outline_notice.text
        assert words
        assert "fault" not in words.split()
        assert "has no option" not in words
        assert window.minimumSizeHint().width() <= 960  # 1920 pixels at scale 2.
        if page.start_button.isEnabled():
            ready.add(page.form.study.currentData())

    assert runnable <= ready
