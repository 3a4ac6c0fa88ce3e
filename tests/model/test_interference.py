"""`interference` gives what a made-up drive was declared to do to small requests during a copy."""

import pypdf
import pytest

from nvmetune.measure.wear import WRITE_BUDGET_BYTES
from nvmetune.present.headline import headline
from nvmetune.results import store
from nvmetune.results.stalls import stalls_of, under_schedulers, wait_us
from nvmetune.units import format_latency
from tests.model.drives import GEN4, GEN5


@pytest.fixture
def told(nvmetune, tmp_path):
    def run(machine, *options, host=None):
        arguments = "run", "interference", "--target", machine.folder, "-o", tmp_path / "r.json"
        ran = nvmetune(*arguments, *options, host=host or machine.host())
        assert ran.status == 0, ran.err
        return " ".join(ran.out.split()), store.load(str(tmp_path / "r.json"))

    return run


def test_it_says_how_many_times_slower_reads_and_flushes_get(model, told, tmp_path):
    said, result = told(model(GEN4), "--pdf", tmp_path / "r.pdf")

    reads, flushes = stalls_of(result.points)
    behind_us = GEN4.behind_writer["none"]
    assert wait_us(reads.alone) == pytest.approx(GEN4.read_us, rel=0.2)
    assert wait_us(reads.beside) == pytest.approx(behind_us, rel=0.1)
    assert (flushes.is_flush, flushes.times_slower > 10) == (True, True)
    assert f"small reads take {reads.times_slower:.0f} times as long" in said
    assert f"flushes take {flushes.times_slower:.0f} times as long" in said
    lead = headline(result)
    assert lead.figures[0].value == f"{reads.times_slower:.0f}×"
    assert lead.explanation is None
    report = " ".join(page.extract_text() for page in pypdf.PdfReader(tmp_path / "r.pdf").pages)
    assert "Alone and beside a copy" in report
    assert "How long a small request waits" in report


def test_the_longest_stall_is_that_of_the_one_request_that_hung(model, told):
    machine = model(GEN4)
    machine.during("write", after_s=0.2, stuck_s=1.8)

    said, result = told(machine, "--repeats", "1")

    reads, _ = stalls_of(result.points)
    assert reads.longest_us == pytest.approx(1.8e6, rel=0.02)
    assert f"The longest stall was {format_latency(reads.longest_us)}, among the small" in said


def test_a_drive_that_lets_reads_pass_is_not_called_slow(model, told):
    said, _ = told(model(GEN4._replace(behind_writer={"none": 0})), "--repeats", "1")

    assert "small reads take hardly any longer" in said or "small reads take no longer" in said


@pytest.mark.parametrize("options", [(), ("--repeats", "12")])
def test_the_dry_run_is_true_and_the_write_budget_holds(model, measure, options):
    machine = model(GEN5)
    machine.set_most_reports(1)
    promised = measure(machine, "interference", *options, "--dry-run")

    measure(machine, "interference", *options)

    assert machine.written_bytes == pytest.approx(promised["write_bytes"], rel=0.02)
    assert machine.written_bytes <= promised["write_bytes"] < WRITE_BUDGET_BYTES
    assert machine.now.clock_s <= promised["seconds"]
    assert not promised["needs_helper"]


def test_a_copy_over_the_budget_needs_a_yes(model, run):
    machine = model(GEN4)

    refused = run(machine, "interference", "--copy-size", "20G")

    assert (refused.status, "--yes" in refused.err, machine.written_bytes) == (3, True, 0)


def test_it_ranks_schedulers_and_leaves_the_one_that_it_found(model, told, host_with_helper):
    machine = model(GEN4, cores=4)
    machine.set_most_reports(1)
    before = machine.read(f"{machine.drive.queue}/scheduler")
    options = "--schedulers", "all", "--seconds", "1"

    said, result = told(machine, *options, host=host_with_helper(machine))

    ranked = {point.series: wait_us(point) for point in under_schedulers(result.points)}
    assert list(ranked) == ["kyber", "mq-deadline", "none"]
    assert ranked == {
        name: pytest.approx(GEN4.behind_writer[name] + GEN4.read_us, rel=0.15) for name in ranked
    }
    assert "So kyber is the best of them here." in said
    assert machine.read(f"{machine.drive.queue}/scheduler") == before
    assert machine.written_bytes < WRITE_BUDGET_BYTES


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        (("--schedulers", "none"), 2, "two schedulers or more"),
        (("--schedulers", "none,cfq"), 2, "no scheduler 'cfq'"),
        (("--schedulers", "none,bfq"), 3, "this kernel offers only none, kyber and mq-deadline"),
        (("--schedulers", "none,kyber"), 3, "root helper"),
        (("--copy-size", "1M"), 2, "4M or more"),
    ],
)
def test_what_it_cannot_do_is_refused_before_it_writes(model, run, options, status, words):
    machine = model(GEN4)

    refused = run(machine, "interference", *options)

    assert (refused.status, words in refused.err) == (status, True), refused.err
    assert machine.written_bytes == 0


def test_a_whole_drive_is_refused(model, nvmetune, host_with_helper):
    machine = model(GEN4, spare=True)

    refused = nvmetune("run", "interference", "--target", "nvme0n1", host=host_with_helper(machine))

    assert (refused.status, "Give a folder on the drive" in refused.err) == (2, True)
