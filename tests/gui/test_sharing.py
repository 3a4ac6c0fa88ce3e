"""What the window's picture and copied text give away."""

from PySide6.QtGui import QImage

from nvmetune.machine.target_summary import TargetKind, TargetSummary
from tests.support.results import made_up_result


def show(user, machine, *folders):
    result = made_up_result(machine)
    result.targets = [TargetSummary(TargetKind.FOLDER, folder, 1 << 30) for folder in folders]
    for point, folder in zip(result.points, folders, strict=True):
        point.series = folder
        point.label = f"{folder}, {point.label}"
    user.window.results_page.add(result, "")
    user.wait_to_read(folders[0])


def test_copied_text_names_folders_only_when_asked(user, machine):
    page = user.open(machine.host()).results_page
    user.go_to("results")
    show(user, machine, "/home/zelda/a", "/home/zelda/b")

    hidden = user.copied(page.exports.copy_button)
    user.click(page.exports.identify)
    identified = user.copied(page.exports.copy_button)

    assert "zelda" not in hidden
    assert "[path 2], QD 2" in hidden
    assert "/home/zelda/b, QD 2" in identified


def test_the_picture_names_folders_only_when_asked(user, machine, tmp_path):
    page = user.open(machine.host()).results_page
    user.go_to("results")

    def picture(name):
        user.click(page.exports.png_button)
        user.choose_file(tmp_path / name)
        user.wait_to_read(name)
        return QImage(str(tmp_path / name))

    show(user, machine, "/home/zelda/a", "/home/zelda/b")
    first = picture("first.png")
    show(user, machine, "/home/quinn/a", "/home/quinn/b")
    second = picture("second.png")
    user.click(page.exports.identify)

    assert first == second
    assert picture("identified.png") != second
