"""The facts of a look that only the root helper can read."""

import contextlib
from dataclasses import dataclass, field
from typing import Any

from nvmetune.host import Host
from nvmetune.machine import obstacles
from nvmetune.machine.io_sources import Source, merged, source_of
from nvmetune.machine.look.drives import features_in, health_in
from nvmetune.machine.look.model import CryptSetup, DriveFeatures, DriveHealth, Look, Traffic
from nvmetune.machine.target import Target
from nvmetune_core.errors import Error
from nvmetune_core.facts import (
    CRYPT_STATUS,
    DRIVE_FEATURES,
    DRIVE_LOGS,
    KERNEL_LOG,
    PROGRAMS_IO,
    Fact,
)
from nvmetune_core.machine.blocks import BlockKind
from nvmetune_core.machine.kernel_log import KernelLog
from nvmetune_core.machine.programs_io import SAMPLE_S
from nvmetune_core.subjects import MACHINE, Subject

_Question = tuple[Fact[Any], Subject]
_Said = dict[_Question, Any]
#: Each takes a second, and a program that uses one disk of an array uses them all.
_MOST_SAMPLED_DISKS = 2


@dataclass
class RootAnswers:
    """By the controller's or the volume's name."""

    health: dict[str, DriveHealth | None] = field(default_factory=dict)
    features: dict[str, DriveFeatures] = field(default_factory=dict)
    crypt: dict[str, CryptSetup] = field(default_factory=dict)
    log: KernelLog | None = None
    programs: list[Source] | None = None

    def add_to(self, look: Look) -> None:
        """All but the log, which has yet to be sifted."""
        for drive in look.drives:
            drive.health = drive.health or self.health.get(drive.name)
            drive.features = self.features.get(drive.name, drive.features)
        for layer in look.layers:
            layer.crypt = self.crypt.get(layer.name, layer.crypt)
        if self.programs is not None:
            look.seen_by_root = Traffic(SAMPLE_S, counts=None, sources=self.programs)
        look.as_root = look.as_root or self.log is not None


def ask_with_a_password(host: Host, target: Target, was_busy: bool) -> RootAnswers:
    """All goes in one call, and so takes one password."""
    with host.helper() as helper:
        questions = [*_about_the_drives(target), *_about_the_machine(target, was_busy)]
        return _understood(helper.read_several_facts(questions), target)


def ask_without_a_prompt(host: Host, target: Target, was_busy: bool) -> RootAnswers:
    """Whoever sits at the machine may ask the drives. Root gets all, as does a recent password."""
    said: _Said = {}
    with contextlib.suppress(Error), host.helper() as helper:
        for questions in (_about_the_drives(target), _about_the_machine(target, was_busy)):
            with contextlib.suppress(Error):
                said |= helper.read_several_facts(questions, may_prompt=False)
    return _understood(said, target)


def ask_the_drives_again(host: Host, target: Target) -> RootAnswers:
    said: _Said = {}
    with contextlib.suppress(Error), host.helper() as helper:
        said = helper.read_several_facts(_about_the_drives(target), may_prompt=False)
    return _understood(said, target)


def _controllers(target: Target) -> dict[str, Subject]:
    return {
        route.drive.name: Subject.drive(route.namespace.wwid)
        for route in target.routes
        if route.namespace.wwid and not obstacles.of_route(route)
    }


def _about_the_drives(target: Target) -> list[_Question]:
    subjects = dict.fromkeys(_controllers(target).values())
    return [(fact, each) for each in subjects for fact in (DRIVE_LOGS, DRIVE_FEATURES)]


def _about_the_machine(target: Target, was_busy: bool) -> list[_Question]:
    """The programs come first, before reading the log has added to the drive's traffic."""
    questions: list[_Question] = []
    if was_busy:
        disks = target.disks[:_MOST_SAMPLED_DISKS]
        questions += [(PROGRAMS_IO, Subject.block(disk.name)) for disk in disks]
    encrypted = (block for block in target.stack if block.kind is BlockKind.ENCRYPTED)
    questions += [(CRYPT_STATUS, Subject.block(block.name)) for block in encrypted]
    return [*questions, (KERNEL_LOG, MACHINE)]


def _understood(said: _Said, target: Target) -> RootAnswers:
    answers = RootAnswers(log=said.get((KERNEL_LOG, MACHINE)))
    for name, subject in _controllers(target).items():
        if (DRIVE_LOGS, subject) in said:
            answers.health[name] = health_in(said[DRIVE_LOGS, subject])
            answers.features[name] = features_in(said[DRIVE_FEATURES, subject])
    for (fact, subject), value in said.items():
        if fact is CRYPT_STATUS and value:
            answers.crypt[subject.id] = _crypt_in(value)
        elif fact is PROGRAMS_IO:
            known = answers.programs or []
            sampled = merged(source_of(process, moved) for process, moved in value)
            new = [each for each in sampled if all(each.name != other.name for other in known)]
            answers.programs = [*known, *new]
    return answers


def _crypt_in(status: dict[str, str]) -> CryptSetup:
    return CryptSetup(
        flags=[name for name, value in status.items() if value == "y"],
        cipher=status.get("cipher_string", ""),
        has_integrity="integrity_tag_size" in status,
    )
