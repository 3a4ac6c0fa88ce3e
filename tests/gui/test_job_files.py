"""A job file is chosen, watched and named in the window."""

from PySide6.QtWidgets import QLineEdit, QPlainTextEdit, QPushButton

from nvmetune.results import library
from tests.support.job_files import needs_sandboxes
from tests.support.results import made_up_result


@needs_sandboxes
def test_a_chosen_job_file_runs_with_a_point_for_each_job(user, machine, folder, tmp_path):
    (tmp_path / "bad.fio").write_text("[a]\nexec_prerun=true\n")
    (tmp_path / "my.fio").write_text("[global]\ndirect=1\ntime_based\n[one]\n[two]\nrw=randread\n")
    page = user.open(machine.host()).measure_page
    user.set_up_study(folder, 1, study="Your own fio job")

    def choose(name):
        user.click(page.form.field("job_text").parent().findChild(QPushButton))
        user.choose_file(tmp_path / name)

    choose("bad.fio")
    user.wait_to_read("'exec_prerun', which is refused")
    choose("my.fio")
    user.wait_to_read("2 points")
    user.click(page.start_button)

    results = user.window.results_page
    user.wait(lambda: results.shown)
    assert [point.label for point in results.shown[0].points] == ["one", "two"]


def test_a_result_is_named_and_the_library_shows_that(user, machine):
    page = user.open_result(machine.host(), made_up_result(machine))

    user.click(page.name_button)
    dialog = user.dialog()
    user.type(dialog.findChild(QLineEdit), "<b>Before</b>")
    user.type(dialog.findChild(QPlainTextEdit), "New firmware")
    user.click(dialog.confirm_button)

    user.wait_to_read("New firmware")
    assert user.library_rows()[0][1] == "<b>Before</b>"
    assert [entry.summary.name for entry in library.entries()] == ["<b>Before</b>"]
