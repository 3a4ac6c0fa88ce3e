"""The library of results: finding, comparing, deleting and running again."""

import os

import pytest
from msgspec.structs import replace
from PySide6.QtWidgets import QLineEdit

from nvmetune import folders
from nvmetune.results import caveats, library, store
from tests.support.results import made_up_result


def test_a_result_is_opened_when_it_is_chosen_and_its_loss_is_told(user, machine, monkeypatch):
    os.makedirs(folders.results_folder())
    paths = [f"{folders.results_folder()}/{year}.json" for year in (2033, 2032, 2031)]
    for path in paths:
        started = f"{os.path.basename(path)[:4]}-01-01T10:00:00+00:00"
        store.save(replace(made_up_result(machine), started=started), path)
    opened = []
    load = store.load
    monkeypatch.setattr(store, "load", lambda path: opened.append(path) or load(path))
    page = user.open(machine.host()).results_page

    user.go_to("results")
    user.wait(lambda: page.shown)
    assert (len(user.library_rows()), opened) == (3, paths[:1])

    user.choose_results(1)
    user.wait(lambda: page.shown and page.shown[0].started.startswith("2032"))
    os.unlink(paths[2])
    user.choose_results(2)
    user.wait_to_read("2031.json cannot be read")


@pytest.fixture
def three_sweeps(user, machine):
    os.makedirs(folders.results_folder())
    for year, engine in ((2031, "psync"), (2032, "libaio"), (2033, "io_uring")):
        result = replace(made_up_result(machine), started=f"{year}-01-01T10:00:00+00:00")
        result.points = [replace(point, engine=engine) for point in result.points]
        if engine == "libaio":
            result.points[1].add_caveats(caveats.CACHE_ANSWERED())
        store.save(result, f"{folders.results_folder()}/{year}.json")
    page = user.open(machine.host()).results_page
    user.go_to("results")
    user.wait(lambda: page.shown)
    return page


def test_an_old_run_is_found_by_what_was_run_and_its_best_figure_is_sound(user, three_sweeps):
    assert [row[4] for row in user.library_rows()] == [
        "200,000 IOPS",
        "100,000 IOPS",
        "200,000 IOPS",
    ]

    user.type(three_sweeps.search, "LIBAIO made-up")

    ((date, _, drive, what, *_),) = user.library_rows()
    assert (date, drive, what.split()[-1]) == ("2032-01-01 10:00", "Made-up SSD 0", "libaio")


def test_of_two_the_older_is_the_baseline_whatever_the_order_of_the_clicks(user, three_sweeps):
    user.choose_results(0, 2)

    user.wait_to_read("B against A")
    assert "A (psync)" in user.reads()
    assert "B (io_uring)" in user.reads()


def test_deleting_asks_first_and_removes_only_the_chosen_file(user, three_sweeps):
    user.choose_results(1)
    user.click(three_sweeps.delete_button)
    user.click(user.dialog().cancel_button)
    assert len(library.entries()) == 3

    user.click(three_sweeps.delete_button)
    user.click(user.dialog().confirm_button)

    user.wait(lambda: len(user.library_rows()) == 2)
    assert sorted(os.listdir(folders.results_folder())) == ["2031.json", "2033.json"]


def test_a_file_from_elsewhere_cannot_be_deleted(user, three_sweeps, machine, tmp_path):
    store.save(replace(made_up_result(machine), name="Theirs"), str(tmp_path / "theirs.json"))

    three_sweeps.open_files([str(tmp_path / "theirs.json")])

    user.wait(lambda: three_sweeps.shown and three_sweeps.shown[0].name == "Theirs")
    assert not three_sweeps.delete_button.isEnabled()


@pytest.mark.usefixtures("scripted_fio")
def test_a_run_is_made_again_with_its_own_options(user, machine, folder, nvmetune):
    options = "--depths", "2,8", "--seconds", "1", "--size", "16M", "--name", "First"
    nvmetune("run", "sweep", "--target", folder, *options, host=machine.host())
    page = user.open(machine.host()).results_page
    user.go_to("results")

    user.click(page.again_button)
    assert str(folder) in user.reads(user.dialog())
    user.click(user.dialog().confirm_button)

    user.wait(lambda: len(user.library_rows()) == 2 and page.shown)
    again = page.shown[0]
    assert ([point.label for point in again.points], again.name) == (["QD 2", "QD 8"], "")


def test_the_reports_title_is_for_one_result_and_its_author_is_remembered(
    user, three_sweeps, machine
):
    exports = three_sweeps.exports
    user.click(exports.options_button)
    title, author, _ = user.dialog().findChildren(QLineEdit)
    user.type(title, "For the board")
    user.type(author, "Storage team")
    user.click(user.dialog().confirm_button)

    assert "For the board\n\nBy Storage team" in user.copied(exports.copy_button)
    user.choose_results(2)
    user.wait(lambda: three_sweeps.shown and three_sweeps.shown[0].started.startswith("2031"))
    assert "For the board" not in user.copied(exports.copy_button)
    assert user.open(machine.host()).state.settings.author == "Storage team"
