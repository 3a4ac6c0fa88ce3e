"""What is run of a job file: its jobs, with names, files, sizes and ends of ours."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from nvmetune.errors import BadInput
from nvmetune.measure.backends.job_file import files, sizing
from nvmetune.measure.backends.job_file.checking import check_section
from nvmetune.measure.backends.job_file.reading import JobFile, parse_job_file
from nvmetune.measure.backends.job_file.section import Sections, UsersSection
from nvmetune.units import format_size, join_words, some_of
from nvmetune_core.errors import printable


class Fitted(NamedTuple):
    #: `stonewall` waits for all before it, so each such stage is a run of its own.
    stages: list[Sections]
    #: How it differs from what the user wrote.
    notes: list[str]

    @property
    def sections(self) -> Sections:
        return {name: section for stage in self.stages for name, section in stage.items()}


def fit(text: str, size_bytes: int | None, runtime_ms: int | None) -> Fitted:
    """The size and the time replace the file's own."""
    parsed = parse_job_file(text)
    written = {f"job{number}": each for number, each in enumerate(parsed.sections, 1)}
    for section in written.values():
        check_section(section)
    files.check_file_count(written)
    names = files.FileNames()
    sections = {
        name: sizing.sized(names.redirected(section), size_bytes)
        for name, section in _with_waits_renamed(written).items()
    }
    sections = _timed(sections, runtime_ms)
    _check_verifiers(sections)
    unfilled = list(_in_need_of_filling(sections, written))
    sections |= {name: sections[name].changed(overwrite="1") for name in unfilled}
    notes = [*_notes_on_text(parsed), *_notes_on_sizes(written, size_bytes)]
    if unfilled:
        notes.append(
            f"The files of {some_of([sections[name].name for name in unfilled])} are written in "
            "full beforehand, so that no request meets a block that was never written."
        )
    if any(each.options.get("io_submit_mode") == "offload" for each in sections.values()):
        sections = {name: each.changed(io_submit_mode=None) for name, each in sections.items()}
        notes.append(
            "With io_submit_mode=offload, fio can hang or lose its latencies, so the jobs submit "
            "their own requests."
        )
    stages = _stages_of(sections)
    if any(each.options.get("exit_what") == "all" for s in stages[:-1] for each in s.values()):
        notes.append("exit_what=all ends only the jobs up to the next stonewall.")
    ends_together = any(section.is_on("exitall") for section in sections.values())
    return Fitted([_as_one_run(stage, ends_together) for stage in stages], notes)


def _with_waits_renamed(sections: Sections) -> Sections:
    renamed: dict[str, UsersSection] = {}
    for name, section in sections.items():
        awaited = None
        if wanted := section.options.get("wait_for"):
            earlier = [key for key, each in renamed.items() if each.options["name"] == wanted]
            if len(earlier) != 1:
                raise section.refusal("wait_for", "exactly one job above it must have that name")
            awaited = earlier[0]
        renamed[name] = section.changed(wait_for=awaited)
    return renamed


def _timed(sections: Sections, runtime_ms: int | None) -> dict[str, UsersSection]:
    checked = {name for each in sections for name in writers_checked_by(each, sections)}
    timed = {}
    for name, section in sections.items():
        if runtime_ms and (name not in checked or section.time_ms("runtime")):
            timed[name] = section.changed(runtime=f"{runtime_ms}ms")
        elif not section.time_ms("runtime"):  # As fio does, with no time to go by.
            timed[name] = section.changed(time_based=None)
        else:
            timed[name] = section
    return timed


def _only_verifies(section: UsersSection) -> bool:
    if not section.verifies or section.options.get("do_verify") == "0":
        return False
    return section.touches_drive and (not section.writes or section.is_on("verify_only"))


def writers_checked_by(name: str, sections: Sections) -> list[str]:
    """The jobs above it whose data it reads back. They must write all of that."""
    if not _only_verifies(sections[name]):
        return []
    own = files.files_of(sections[name]).keys()
    found = []
    for other, section in sections.items():
        if other == name:
            break
        writes = section.writes and not _only_verifies(section)
        if writes and not own.isdisjoint(files.files_of(section)):
            found.append(other)
    return found


def _check_verifiers(sections: Sections) -> None:
    for name, section in sections.items():
        if _only_verifies(section) and not writers_checked_by(name, sections):
            raise BadInput(
                f"The job [{section.name}] verifies data that no job above it writes, and its "
                "files here are new. Put the job that writes them into the same job file."
            )


def _in_need_of_filling(sections: Sections, written: Sections) -> Iterator[str]:
    """fio only reserves a writer's file. Such blocks read falsely fast, and a device has none."""
    uses = {name: files.files_of(section) for name, section in sections.items()}
    stage_of = {name: n for n, stage in enumerate(_stages_of(sections)) for name in stage}
    for name, section in sections.items():
        grows = any(map(section.is_on, ("file_append", "unlink_each_loop", "create_on_open")))
        if files.fills_its_files(section) or grows or "overwrite" in section.options:
            continue
        readers = [
            other
            for other, each in sections.items()
            if each.reads and not uses[name].keys().isdisjoint(uses[other])
        ]
        comes_first = all(stage_of[other] > stage_of[name] for other in readers)
        is_read_early = readers and not (comes_first and _writes_all(section))
        if uses[name] and (is_read_early or files.names_a_device(written[name])):
            yield name


def _writes_all(section: UsersSection) -> bool:
    cutting = ("runtime", "io_size", "number_ios", "offset", "norandommap", "random_distribution")
    return ":" not in section.options.get("rw", "") and not any(map(section.is_on, cutting))


def _stages_of(sections: Sections) -> list[dict[str, UsersSection]]:
    stages: list[dict[str, UsersSection]] = []
    for name, section in sections.items():
        if not stages or section.is_on("stonewall"):
            stages.append({})
        stages[-1][name] = section
    return stages


def _as_one_run(stage: Sections, ends_together: bool) -> Sections:
    """`exitall` holds for a whole file, wherever it stands."""
    is_one_group = not any(each.is_on("new_group") for each in list(stage.values())[1:])
    run = {}
    earlier = None
    for name, section in stage.items():
        own = section.changed(name=None, stonewall=None, exitall="1" if ends_together else None)
        if section.options.get("wait_for") not in stage:
            own = own.changed(wait_for=None)
        if earlier and section.is_on("group_reporting") and not earlier.is_on("group_reporting"):
            own = own.changed(new_group="1")  # Or fio adds it to the last clone of the job above.
        run[name] = own
        earlier = section
    was_split = any(each.is_on("new_group") for each in list(run.values())[1:])
    if ends_together and is_one_group and was_split:
        return {name: section.changed(exit_what="all") for name, section in run.items()}
    return run


def _notes_on_text(parsed: JobFile) -> Iterator[str]:
    if parsed.redirected:
        yield (
            "The jobs use new files in a folder of nvmetune's, which is gone afterwards, in place "
            f"of what {join_words(sorted(parsed.redirected))} named."
        )
    if parsed.passed_over:
        yield (
            "nvmetune collects the figures, stops at an error and clears up by itself, so it "
            f"passed over {join_words(sorted(parsed.passed_over))}."
        )
    if parsed.variables:
        pairs = [printable(f"{name}={os.environ[name]}") for name in sorted(parsed.variables)]
        yield f"From the environment: {join_words(pairs)}."


def _notes_on_sizes(written: Sections, size_bytes: int | None) -> Iterator[str]:
    whole = format_size(size_bytes or sizing.USUAL_BYTES, binary=True)
    if unsized := [each.name for each in written.values() if not sizing.has_own_size(each)]:
        yield (
            f"A file of {whole} stands for the whole device or "
            f"file system in {some_of(unsized)}. --size changes that."
        )
    if size_bytes and len(unsized) < len(written):
        yield f"Each job covers {whole} in place of its own size."
