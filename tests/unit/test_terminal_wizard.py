"""`nvmetune` alone, with no display."""

import io

import pytest

pytestmark = pytest.mark.usefixtures("scripted_fio")


class Keyboard(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def database(machine, folder, on_disk, monkeypatch):
    """The first drive holds a service's data, and that is the current folder too."""
    data = on_disk / "postgres"
    data.mkdir()
    mounts = machine.read("proc/self/mountinfo")
    machine.write("proc/self/mountinfo", f"{mounts}\n26 25 259:0 / {data} rw - xfs /dev/nvme0n1 rw")
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.chdir(data)
    return data


@pytest.mark.parametrize("typed", [io.StringIO("y\n"), Keyboard("\n")], ids=["piped", "enter"])
def test_without_a_typed_yes_it_only_looks(nvmetune, machine, folder, database, monkeypatch, typed):
    monkeypatch.setattr("sys.stdin", typed)

    ran = nvmetune(host=machine.host())

    assert ran.status == 0
    assert "Slot: " in ran.out
    assert len(ran.out.split()) < 100
    assert f"nvmetune why --target {folder}\n" in ran.err
    assert not (machine.root / "jobs").exists()
    assert list(database.iterdir()) == []


def test_it_checks_for_everyday_use_as_the_window_does(nvmetune, machine, database):
    ran = nvmetune(host=machine.host())

    everyday = nvmetune(
        "check", "--profile", "workstation", "--drive", "nvme1", "--json", host=machine.host()
    )
    fixes = sum(each["status"] == "fix" for each in everyday.json["findings"])
    assert f"Settings: {fixes} worth trying" in ran.out
    assert "nvmetune check --profile workstation" in ran.err


def test_a_services_folder_is_not_offered_even_where_no_other_will_do(nvmetune, machine, database):
    mounts = machine.read("proc/self/mountinfo").replace("ext4 /dev/nvme1n1p1", "tmpfs tmpfs")
    machine.write("proc/self/mountinfo", mounts)

    ran = nvmetune(host=machine.host())

    assert (ran.status, "--target FOLDER" in ran.err) == (0, True)
    assert str(database) not in ran.err
