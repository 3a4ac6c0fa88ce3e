from nvmetune.gui.target_choice import TargetChoice


def test_a_dead_drive_is_told_on_the_first_step_and_is_no_target(user, machine):
    machine.write("sys/class/nvme/nvme1/state", "dead")

    window = user.open(machine.host())

    assert "The controller nvme1 is dead" in user.reads()
    user.go_to("measure")
    choice = window.findChild(TargetChoice)
    offered = [choice.itemText(place) for place in range(choice.count())]
    assert offered == ["SPDK's null device, with no drive"]
