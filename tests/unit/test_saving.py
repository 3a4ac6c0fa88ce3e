"""Nothing measured is lost: not to a crash, a full disk, a second study or a closed pipe."""

import errno
import json
import os
import pty
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from msgspec.structs import replace

from nvmetune import folders
from nvmetune.cli.running import Registration
from nvmetune.errors import BadInput
from nvmetune.files import shell_word
from nvmetune.measure.session import Session
from nvmetune.results import keeper, store
from nvmetune.results.keeper import ResultKeeper, keep_import
from tests.support.results import made_up_result

pytestmark = pytest.mark.usefixtures("scripted_fio")
NVMETUNE = [sys.executable, "-m", "nvmetune"]
SMALL = ["--size", "16M", "--seconds", "1"]


class Crash(BaseException):
    """Nothing of nvmetune's catches it, so nothing more is saved."""


@pytest.fixture
def output(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out/r.json"


@pytest.fixture
def sweep(nvmetune, machine, folder):
    def run(*options, depths="1,2,4", repeats=1, target=folder):
        study = ["sweep", "--target", target, "--depths", depths, "--repeats", repeats, *SMALL]
        return nvmetune("run", *study, *options, host=machine.host())

    return run


@pytest.fixture
def growing_at_once(monkeypatch):
    monkeypatch.setattr(keeper, "REWRITING_BYTES", 0)


@pytest.fixture
def after_run(monkeypatch):
    """`after_run(n, act)` calls `act(session)` once the nth run is saved; after each if n is 0."""
    measure = Session.measure

    def arrange(number, act):
        runs = []

        def measure_and_act(session, *arguments, **named):
            runs.append(measure(session, *arguments, **named))
            if number in (0, len(runs)):
                act(session)
            return runs[-1]

        monkeypatch.setattr(Session, "measure", measure_and_act)

    return arrange


@pytest.fixture
def crash_after(sweep, after_run, monkeypatch, capsys):
    def run(runs, *options, **named):
        registrations = []
        register = Registration.__init__

        def remember(registration, *arguments):
            register(registration, *arguments)
            registrations.append(registration)

        def crash(session):  # The kernel would close these.
            os.close(registrations[0]._lock)
            for each in session._keeper._copies:
                each._claim._file.close()
            raise Crash

        monkeypatch.setattr(Registration, "__init__", remember)
        after_run(runs, crash)
        with pytest.raises(Crash):
            sweep(*options, **named)
        capsys.readouterr()

    return run


def as_json(result):
    return json.loads(store.encode(result))


def written_bytes():
    return int(Path("/proc/thread-self/io").read_text().split("wchar: ")[1].split()[0])


def no_room(*_):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@pytest.mark.parametrize("can_link", [True, False])
def test_after_every_run_both_files_are_json_and_open_whole(
    sweep, after_run, output, growing_at_once, monkeypatch, can_link
):
    updates = []
    if not can_link:
        monkeypatch.setattr(os, "link", no_room)

    def compare(session):
        for path in (output, *Path(folders.results_folder()).glob("*.json")):
            assert as_json(store.load(str(path))) == as_json(session.result)
            assert path.stat().st_nlink == (2 if can_link else 1)
            updates.append(len(json.loads(path.read_text())["updates"]) - 1)

    after_run(0, compare)

    assert sweep("-o", output, repeats=2).status == 0
    assert updates == [0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5]
    assert "updates" not in json.loads(output.read_text())
    assert output.stat().st_nlink == 1
    assert os.listdir(output.parent) == ["r.json"]


def test_points_may_come_in_any_order_change_in_place_and_go(machine, output, growing_at_once):
    result = replace(made_up_result(machine), complete=False)
    first, second = result.points[:2]
    saver = ResultKeeper("sweep", str(output))
    for points in ([second], [first, second], [second, first], [first], [first, second]):
        result.points = points
        second.knee = not second.knee
        second.figures["faults"] = len(points)
        result.notes.append("again")

        saver.save(result)

        assert as_json(store.load(str(output))) == as_json(result)


def test_a_short_studys_file_is_a_plain_result_after_a_crash(crash_after, output):
    crash_after(2, "-o", output)

    assert len(json.loads(output.read_text())["points"]) == 2


def test_a_crashed_study_resumes_and_is_then_listed_as_finished(
    crash_after, nvmetune, machine, output, growing_at_once
):
    def state():
        return [
            run["state"] for run in nvmetune("status", "--json", host=machine.host()).json["runs"]
        ]

    crash_after(4, "-o", output, repeats=2)
    assert [point.runs for point in store.load(str(output)).points] == [2, 1, 1]
    assert state() == ["died"]
    time.sleep(1)  # A study is known by its process and its second, and this is the same process.

    resumed = nvmetune("run", "--resume", output, "--json", host=machine.host())

    assert [point["runs"] for point in resumed.json["points"]] == [2, 2, 2]
    assert state() == ["finished"]
    assert os.listdir(output.parent) == ["r.json"]
    assert not list(Path(folders.results_folder()).glob(".*"))


def test_a_save_that_is_cut_short_anywhere_costs_only_its_own_run(
    crash_after, output, growing_at_once
):
    crash_after(3, "-o", output)
    whole = output.read_bytes()
    last_line = whole.rindex(b'",\n"', 0, -10) + 3
    kept = set()

    for end in [*range(last_line, last_line + 8), *range(last_line + 8, len(whole), 7)]:
        for padding in (b"", b"\0" * 50):
            output.write_bytes(whole[:end] + padding)
            kept.add(len(store.load(str(output)).points))

    assert kept - {3} == {2}


def test_damage_before_the_last_update_is_reported(crash_after, output, growing_at_once):
    crash_after(3, "-o", output)
    lines = output.read_bytes().split(b"\n")
    lines[1] = b'"AAAA' + lines[1][5:]
    output.write_bytes(b"\n".join(lines))

    with pytest.raises(BadInput, match=r"damaged.*update 1 cannot be read"):
        store.load(str(output))


def test_a_thousand_points_write_at_most_five_times_the_result(sweep, output):
    sample = sweep("-o", output, depths="1")
    assert sample.status == 0
    result = store.load(str(output))
    point = result.points[0]
    result = replace(result, points=[], complete=False)
    saver = ResultKeeper("sweep", str(output))
    before = written_bytes()

    for number in range(1000):
        result.points.append(replace(point, label=f"Point {number}"))
        saver.save(result)
    result.complete = True
    saver.save(result)

    assert written_bytes() - before <= 5 * output.stat().st_size


def test_a_file_that_is_removed_during_the_study_is_written_anew(
    sweep, after_run, output, growing_at_once
):
    held = []

    def look_and_remove(_):
        held.append(len(store.load(str(output)).points))
        output.unlink()

    after_run(0, look_and_remove)

    assert (sweep("-o", output).status, held) == (0, [1, 2, 3])


def test_nothing_is_measured_that_could_not_be_saved(sweep, machine, tmp_path, output):
    (tmp_path / "data").write_text("a file in the folder's place")

    refused = sweep()

    assert refused.status == 3
    assert "Nothing was measured" in refused.err
    assert "Not a directory" in refused.err
    assert "Measuring" not in refused.err
    assert sweep("-o", output).status == 0


@pytest.mark.parametrize("home", ["", "~", "relative", "/no/such/home"])
def test_a_missing_home_is_named_and_none_is_made(sweep, monkeypatch, output, home):
    for kind in ("DATA", "STATE", "CONFIG"):
        monkeypatch.delenv(f"XDG_{kind}_HOME")
    monkeypatch.setenv("HOME", home)
    monkeypatch.chdir(output.parent)

    refused = sweep()

    assert (refused.status, "there is no home folder" in refused.err) == (3, True)
    assert sweep("-o", output).status == 0
    assert os.listdir() == ["r.json"]


@pytest.mark.parametrize("second", ["same output", "resume", "resume the library's copy"])
def test_a_running_studys_file_is_refused_to_a_second(sweep, after_run, folder, output, second):
    refusals = []

    def start_another(_):
        (in_library,) = Path(folders.results_folder()).glob("*.json")
        words = {
            "same output": ["sweep", "--target", folder, "-o", output, "--force"],
            "resume": ["--resume", output],
            "resume the library's copy": ["--resume", in_library, "-o", output.with_name("b")],
        }
        command = [*NVMETUNE, "run", *words[second]]
        refusals.append(subprocess.run(command, capture_output=True, text=True, check=False))

    after_run(1, start_another)

    assert sweep("-o", output).status == 0
    assert refusals[0].returncode == 3
    assert "still running saves to" in refusals[0].stderr


def test_a_keeper_that_was_refused_leaves_the_others_file_alone(machine, output):
    result = made_up_result(machine)
    first = ResultKeeper("sweep", str(output))
    first.claim()
    second = ResultKeeper("sweep", str(output), force=True)

    with pytest.raises(keeper.Refused):
        second.claim()
    second.save(result)

    assert (second.paths, output.exists()) == ([], False)


@pytest.mark.parametrize(
    ("full_after", "words"),
    [(3, "holds all that was measured: 3 points"), (2, "holds 2 points, from 2 of the 3 runs")],
)
def test_on_a_full_disk_it_says_what_the_file_holds_and_that_the_pdf_failed(
    sweep, after_run, monkeypatch, output, full_after, words
):
    after_run(full_after, lambda _: monkeypatch.setattr(os, "fsync", no_room))

    ran = sweep("-o", output, "--pdf", output.with_suffix(".pdf"))

    assert ran.status == 3
    assert f"{output} {words}. To finish it: nvmetune run --resume {output}" in ran.err
    assert "The report was not written" in ran.err
    assert ran.err.count("No space left on device") == 3
    assert "QD 4" in ran.out


def test_an_update_that_finds_no_room_leaves_the_file_as_it_was(
    sweep, after_run, monkeypatch, output, growing_at_once
):
    before = []

    def fill(_):
        before.append(output.read_bytes())
        monkeypatch.setattr(os, "fsync", no_room)
        monkeypatch.setattr(os, "fdatasync", no_room)

    after_run(2, fill)

    assert sweep("-o", output).status == 3
    assert output.read_bytes() == before[0]


@pytest.mark.parametrize("reader", ["pipe", "terminal", "full disk", "closed", "all closed"])
def test_the_result_and_the_pdf_are_written_whatever_became_of_the_reader(
    folder, output, tmp_path, reader
):
    pdf = output.with_suffix(".pdf")
    study = ["run", "sweep", "--target", folder, "--depths", "1", "--repeats", "1", *SMALL]
    near, far = pty.openpty() if reader == "terminal" else os.pipe()
    redirection = {"full disk": ">/dev/full", "closed": ">&-", "all closed": "<&- >&- 2>&-"}
    shell = ["sh", "-c", f'exec "$@" {redirection.get(reader, "")}', "sh"]
    command = [*shell, *NVMETUNE, *study, "-o", output, "--pdf", pdf]

    with subprocess.Popen(command, stdout=far, stderr=subprocess.PIPE, text=True) as process:
        said = process.stderr.readline()
        os.close(near)
        os.close(far)
        said += process.stderr.read()

    assert store.load(str(output)).complete
    assert pdf.read_bytes().startswith(b"%PDF")
    assert "Traceback" not in said
    assert "Exception" not in said
    assert process.returncode == (3 if reader in redirection else 0), said
    if words := {"full disk": "No space left on device", "closed": "it is closed"}.get(reader):
        assert f"Standard output could not be written: {words}" in said


@pytest.mark.parametrize("name", [b"caf\xe9", "a\u3000b".encode(), b"it's \\ \n1"])
def test_the_hint_to_resume_works_whatever_the_names(
    sweep, after_run, nvmetune, machine, folder, name
):
    odd = folder / os.fsdecode(name)
    odd.mkdir()
    after_run(1, lambda session: session.stop.set())
    stopped = sweep("-o", odd / "r.json", target=odd)
    hint = stopped.err.partition("To go on: nvmetune run --resume ")[2].splitlines()[0]
    after_run(-1, None)

    typed = subprocess.check_output(["bash", "-c", f"printf %s {hint}"])
    resumed = nvmetune("run", "--resume", os.fsdecode(typed), "--json", host=machine.host())

    assert resumed.status == 0, resumed.err
    assert len(resumed.json["points"]) == 3


def test_a_second_hangup_cuts_short_neither_the_last_save_nor_the_pdf(
    sweep, after_run, monkeypatch, output
):
    encode = store.encode

    def hang_up_and_encode(result):
        if result.ended_by:
            signal.raise_signal(signal.SIGHUP)
        return encode(result)

    monkeypatch.setattr(store, "encode", hang_up_and_encode)
    after_run(1, lambda _: signal.raise_signal(signal.SIGHUP))
    before = signal.signal(signal.SIGHUP, signal.SIG_DFL)

    ran = sweep("-o", output, "--pdf", output.with_suffix(".pdf"))

    signal.signal(signal.SIGHUP, before)
    assert (ran.status, store.load(str(output)).ended_by) == (130, "It was stopped.")
    assert output.with_suffix(".pdf").exists()


def test_a_name_like_a_flag_is_hinted_as_a_path():
    assert shell_word("-r.json") == "./-r.json"


def test_an_import_that_would_not_open_is_not_stored(machine, output):
    result = made_up_result(machine)
    result.points[0].read.iops = float("nan")

    with pytest.raises(BadInput, match=r"impossible.*points\[0\].read.iops"):
        keep_import(result, str(output))

    assert not output.exists()
