"""What `layers` says of a file system that is far slower than its drive."""

import os
import shlex

import pytest

from nvmetune.present.headline import headline
from nvmetune.results import store
from tests.model.drives import GEN3
from tests.model.stand_in.world import Fault


@pytest.fixture
def slow_folder(model, machine, request):
    """The helper reads the made-up drive, and the scripted fio plays the file system on it."""
    made_up = model(GEN3, cores=4)
    made_up.set_most_reports(1)
    os.link(made_up.root / "dev/nvme0n1", made_up.root / "dev/nvme0n1p1")
    made_up.put(made_up.drive.queue, iostats=0)  # The scripted fio moves no counter.
    made_up.plant(Fault.INTERRUPTS_NOT_LISTED)
    request.getfixturevalue("scripted_fio")
    machine.scale_rate("job", "bs=", 0.2)
    return made_up


def test_a_cost_that_two_runs_saw_is_told_and_the_offered_runs_confirm_it(
    slow_folder, nvmetune, host_with_helper, tmp_path
):
    def told(*arguments):
        output = "-o", tmp_path / "r.json", "--force"
        ran = nvmetune(*arguments, *output, host=host_with_helper(slow_folder))
        assert ran.status == 0, ran.err
        _, _, offered = ran.out.partition("These runs would confirm it: nvmetune ")
        return headline(store.load(str(tmp_path / "r.json"))), offered.partition("\n")[0]

    seen, command = told("run", "layers", "--target", slow_folder.folder, "--repeats", "2")
    confirmed, no_command = told(*shlex.split(command))

    assert "ext4 measured 98% lower (1M sequential read, QD 8)" in seen.answer
    assert seen.answer.endswith("which 2 runs each leave unconfirmed.")
    assert seen.figures == []
    assert "ext4 takes 98% off 1M sequential read, QD 8" in confirmed.answer
    assert float(confirmed.figures[0].value.rstrip("%")) == pytest.approx(-98, abs=0.5)
    assert no_command == ""


@pytest.fixture
def encrypted(model):
    """Its folder lies on an encrypted volume, whose flushes take twice as long as a plain one's."""
    machine = model(GEN3._replace(flush_us=2 * GEN3.flush_us), cores=4)
    machine.set_most_reports(1)
    volume = "sys/devices/virtual/block/dm-0"
    machine.put(volume, dev="253:0", size=1 << 30)
    machine.put(f"{volume}/dm", name="locked", uuid="CRYPT-LUKS2-1")
    machine.put(f"{volume}/slaves/nvme0n1p1")
    machine.link("sys/block/dm-0", volume)
    mounts = machine.read("proc/self/mountinfo").replace("259:100 ", "253:0 ")
    machine.write("proc/self/mountinfo", mounts.replace("/dev/nvme0n1p1", "/dev/mapper/locked"))
    return machine


@pytest.mark.parametrize("plain_first", [False, True])
def test_what_encryption_costs_commits_is_measured_against_a_plain_folder(
    encrypted, nvmetune, plain_first
):
    folders = [encrypted.folder, encrypted.add(GEN3).folder]
    first, second = reversed(folders) if plain_first else folders
    options = "--workload", "flush", "--repeats", "6", "--json"

    ran = nvmetune(
        "run", "layers", "--target", first, "--target", second, *options, host=encrypted.host()
    )

    verdict = ran.json["verdicts"][0]
    assert (verdict["metric"], verdict["verdict"]) == ("write.iops", "worse")
    assert verdict["change_percent"] == pytest.approx(-50, abs=2)
    assert verdict["after_label"] == "4K write and flush, QD 1, with the encrypted volume"
    told = f"the encrypted volume takes {-verdict['change_percent']:.0f}% off 4K write and flush"
    assert told in ran.json["conclusion"]
    assert "The folders also differ in their drives" in ran.json["conclusion"]


@pytest.mark.parametrize(
    "options", [("--workload", "flush"), ("--workload", "randrw50"), ("--beside-writer",)]
)
def test_with_one_folder_a_load_that_writes_stays_above_the_file_system(
    slow_folder, nvmetune, host_with_helper, options
):
    arguments = "run", "layers", "--target", slow_folder.folder, "--repeats", "2", "--json"

    result = nvmetune(*arguments, *options, host=host_with_helper(slow_folder)).json

    below = [point for point in result["points"] if point["series"] != "ext4"]
    assert {point["workload"] for point in below} == {"randread"}
    assert slow_folder.written_bytes == 0  # The scripted fio plays the file system.
    assert result["conclusion"].startswith("Through the file system, 4K ")
    assert "Below it, only reads can be measured." in result["conclusion"]
    assert any("give a second folder that lacks the layer" in note for note in result["notes"])


def test_a_chosen_read_goes_to_every_layer(slow_folder, nvmetune, host_with_helper):
    options = "--block-size", "8k,64k", "--rate", "500", "--dry-run", "--json"

    planned = nvmetune(
        "run",
        "layers",
        "--target",
        slow_folder.folder,
        *options,
        host=host_with_helper(slow_folder),
    ).json

    assert [(p["key"]["arm"], p["block_size"], p["rate_iops"]) for p in planned["points"]] == [
        (layer, size, 500) for size in (8192, 65536) for layer in ("raw drive", "ext4")
    ]
