"""What a job file's text is taken to mean, and what in it is refused."""

import os
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nvmetune.errors import BadInput
from nvmetune.measure.backends.job_file import allowed, files
from nvmetune.measure.backends.job_file.fitting import fit
from nvmetune.measure.backends.job_file.load import JobFileLoad, entries_of, text_of
from nvmetune.measure.backends.job_file.text import read_job_text

MIB = 1 << 20


def sections_of(text, size_bytes=None, runtime_ms=None):
    return list(fit(text, size_bytes, runtime_ms).sections.values())


def job_with(lines, **replacing):
    (section,) = sections_of(f"[a]\n{lines}\n", **replacing)
    return section


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ("exec_prerun=touch x", "'exec_prerun', which is refused: it runs a program"),
        ("ioscheduler=none", "it changes the system"),
        ("read_iolog=trace", "it replays a trace"),
        ("include other.fio", "'include', which is refused: it reads other files"),
        ("no_such_option=1", "does not know it to be harmless"),
        ("IODepth=4", "There is one named iodepth"),
        ("ioengine=./mine.so", "'./mine.so' is refused: nvmetune does not know it"),
        ("ioengine=${MY_ENGINE}", "'exec' is refused: it runs a program"),
        ("port=1\nioengine=net", "'net' is refused: it needs a network"),
        ("bs=${NOT_SET}", "that variable is not set"),
        ("bs=${TWO_LINES}", "give a plain value"),
        ("bs=${NESTED}", "give a plain value"),
        ("buffer_pattern='a-file'", "a pattern from a file is refused"),
        ("mem=mmap:a-file", "buffers can come from"),
        ("bs=4*1024", "put the sum in brackets"),
        ("size=(9^9^9^9)", "cannot be worked out"),
        ("size=(1/0)", "cannot be worked out"),
        ("size=1.5g", "give a whole number"),
        ("size=150%", "percentage of up to 100"),
        ("runtime=(2*60)", "give a time in a sum its unit"),
        ("runtime=2min", "with one of the units"),
        ("runtime=0-5", "with one of the units"),
        ("io_size=0-1m", "give a whole number"),
        ("runtime=99d", "up to a week"),
        ("direct=yes", "give 0 or 1"),
        ("rw=trim", "TRIM needs a whole device"),
        ("zonemode=zbd", "for a zoned drive"),
        ("numjobs=100000", "from 1 to 512"),
        ("numjobs=500\nnrfiles=1000", "500,000 files"),
        ("size=4k\nbs=1m", "no room for one block"),
        ("bs=0", "block sizes of 1 byte or more"),
        ("nice=-5", "only root"),
        ("prioclass=1", "only root"),
        ("rw=write\nstats=0", "would hide what it writes"),
        ("rw=rw\nfile_append=1", "only with plain writes"),
        ("verify=md5", "verifies data that no job above it writes"),
        ("wait_for=nobody", "exactly one job above it"),
    ],
)
def test_what_cannot_be_run_safely_is_refused_by_name(monkeypatch, lines, words):
    monkeypatch.setenv("MY_ENGINE", "exec")
    monkeypatch.setenv("TWO_LINES", "4k\nexec_prerun=true")
    monkeypatch.setenv("NESTED", "${HOME}")

    with pytest.raises(BadInput, match=re.escape(words)):
        job_with(lines)


@pytest.mark.parametrize("text", ["", "[global]\nsize=1m\n", "rw=read\n[a]\n", "[a]\n" * 101])
def test_a_file_without_proper_jobs_is_refused(text):
    with pytest.raises(BadInput, match="job file"):
        sections_of(text)


@pytest.mark.parametrize(
    ("lines", "size_bytes"),
    [
        ("size = 8M ; of each job", 8 * MIB),
        ("size=8MiB", 8_000_000),
        ("size=8Mi", 8 * MIB),
        ("size=0x100000", MIB),
        ("size=8MiB\nkb_base=1000", 8 * MIB),
        ("kb_base=1000\nsize=8m", 8_000_000),
        ("size=(3 * 1.5m + 2^19)", 5 * MIB),
        ("size=${MEGS}m", 3 * MIB),
        ("size=7/2*$pagesize", 3 * os.sysconf("SC_PAGESIZE")),
        ("size=($ncpus*1m)", os.cpu_count() * MIB),
        ("size=25%", 256 * MIB),
        ("filesize=8m\nnrfiles=2\nsize=50%", 8 * MIB),
        ("filesize=1m-2m\nnrfiles=3", 6 * MIB),
        ("offset=75%", 256 * MIB),
        ("rw=write\nfill_device=1", 1024 * MIB),
    ],
)
def test_a_size_is_read_as_fio_reads_it(monkeypatch, lines, size_bytes):
    monkeypatch.setenv("MEGS", "3")

    assert job_with(lines).span_bytes == size_bytes


@pytest.mark.parametrize(
    ("lines", "workload", "block_bytes", "rate_iops"),
    [
        ("rw=write\nbs=4k,64k\nrate=,1m", "write", 64 << 10, 16),
        ("rw=randread:8\nbs=,64k", "randread", 4096, 0),
        ("rw=randrw\nrwmixread=90\nrwmixwrite=25\nrate_iops=30,10", "randrw75", 4096, 40),
        ("rw=rw\nrate_iops=30,", "rw50", 4096, 0),
        ("bs=1m\nbssplit=4k/50:8k/:24k/", "read", 10 << 10, 0),
    ],
)
def test_a_load_is_described_by_the_directions_that_it_uses(
    lines, workload, block_bytes, rate_iops
):
    load = JobFileLoad.of({"job1": job_with(lines)})

    assert (load.workload, load.block_bytes, load.rate_iops) == (workload, block_bytes, rate_iops)


def test_global_options_reach_the_jobs_below_but_an_engines_own_stay_with_it():
    first, second = sections_of(
        "[global]\nioengine=io_uring\nfixedbufs\ndirect=1\n[a]\nbuffered=1\n"
        "[global again]\nbs=8k\n[b]\nioengine=psync\n"
    )

    assert (first.is_on("fixedbufs"), first.is_on("direct"), first.block_sizes) == (1, 0, [4096])
    assert (second.is_on("fixedbufs"), second.is_on("direct"), second.block_sizes) == (0, 1, [8192])


@pytest.mark.parametrize(
    ("text", "shared"),
    [
        ("[a]\n[b]\n", False),
        ("[a]\n[a]\n", True),
        ("[global]\nfilename_format=x.$filenum\n[a]\n[b]\n", True),
        ("[a]\ndirectory=/d\nfilename=x\n[b]\nfilename=/d/x\n", True),
        ("[global]\nfilename=x\n[a]\ndirectory=/d\n[b]\ndirectory=/e\n", False),
        ("[/dev/made-up]\n[b]\nfilename=/dev/made-up\n", True),
        ("[a]\nopendir=/d\n[b]\nopendir=/d\n", True),
    ],
)
def test_jobs_share_our_files_where_they_would_have_shared_their_own(text, shared):
    fitted = fit(text, None, None)

    first, second = map(files.files_of, fitted.sections.values())
    assert (first == second) == shared
    assert "/" not in text_of(*fitted.stages)


@pytest.mark.parametrize(
    ("text", "is_filled"),
    [
        ("[w]\nrw=write\n[r]\nstonewall\n", False),
        ("[w]\nrw=write\nruntime=1\n[r]\nstonewall\n", True),
        ("[w]\nrw=write\n[r]\n", True),
        ("[w]\nrw=write\n", False),
        ("[w]\nrw=write\nfilename=/dev/made-up\n", True),
    ],
)
def test_no_request_meets_a_block_that_was_never_written(text, is_filled):
    writer = sections_of(f"[global]\nfilename=x\n{text}")[0]

    assert writer.is_on("overwrite") == is_filled


def test_a_smaller_size_keeps_jobs_apart_and_aligned():
    section = job_with("size=10g\noffset=12k\noffset_increment=20g\nio_size=5g", size_bytes=8 * MIB)

    sizes = [section.size(name) for name in ("size", "offset", "offset_increment", "io_size")]
    assert sizes == [8 * MIB, 12 << 10, 16 * MIB, 4 * MIB]


def test_a_shorter_time_spares_a_writer_whose_data_is_verified():
    text = "[global]\nfilename=x\nverify=md5\n[w]\nrw=write\n[r]\nstonewall\n"

    assert [each.time_ms("runtime") for each in sections_of(text, runtime_ms=500)] == [0, 500]


def test_the_notes_tell_what_was_changed_and_no_unused_variable(monkeypatch):
    monkeypatch.setenv("DEPTH", "4")
    monkeypatch.setenv("PLACE", "/private")

    notes = " ".join(fit("[a]\niodepth=${DEPTH}\ndirectory=${PLACE}\nunlink=1\n", None, None).notes)

    for words in ("what directory named", "passed over unlink", "DEPTH=4", "A file of 1 GiB"):
        assert words in notes
    assert "private" not in notes


def test_included_files_take_their_places(tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts/common.fio").write_bytes(b"bs=8k ; caf\xe9\r\ninclude depth.fio\r\n")
    (tmp_path / "parts/depth.fio").write_text("iodepth=4", encoding="utf-16")
    (tmp_path / "my.fio").write_text("[a]\nbs=4k\ninclude parts/common.fio # all\nsize=1m\n")

    (section,) = sections_of(read_job_text(str(tmp_path / "my.fio")))

    assert (section.block_sizes, section.asked_iodepth, section.span_bytes) == ([8192], 4, MIB)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("../private", "outside the job file's own folder"),
        ("link", "outside the job file's own folder"),
        ("my.fio", "includes itself"),
        ("missing.fio", "cannot be read"),
    ],
)
def test_an_include_reaches_only_the_job_files_own_folder(tmp_path, name, words):
    (tmp_path / "private").write_text("secret")
    (tmp_path / "jobs").mkdir()
    (tmp_path / "jobs/link").symlink_to(tmp_path / "private")
    (tmp_path / "jobs/my.fio").write_text(f"[a]\ninclude {name}\n")

    with pytest.raises(BadInput, match=words):
        read_job_text(str(tmp_path / "jobs/my.fio"))


ODD_VALUES = st.lists(
    st.sampled_from(
        [
            *[
                "0",
                "1",
                "7",
                "4k",
                "1m",
                "50%",
                "2s",
                "a",
                "write",
                "randrw",
                "$ncpus",
                "(",
                ")",
                ",",
                ":",
                "-",
                "/",
                "*",
                "$",
                "{",
                "}",
                "'",
                "[",
            ],
            "",
        ]
    ),
    max_size=4,
).map("".join)
OPTIONS = st.sampled_from(sorted(allowed.KEPT | allowed.REDIRECTED | allowed.NAMING))


@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(st.lists(st.tuples(OPTIONS, ODD_VALUES), max_size=3))
def test_any_value_is_refused_or_reaches_fio_with_nothing_to_expand(options):
    text = "[a]\n" + "".join(f"{option}={value}\n" for option, value in options)

    try:
        (stage,) = fit(text, None, None).stages
        list(entries_of(stage))
    except BadInput:
        return

    lines = text_of(stage).replace(".$jobnum", "").replace(".$filenum", "").split("\n")
    assert all(re.fullmatch(r"|\[\w+\]|\w+=[\w.,:%/-]+", line) for line in lines)
