"""A plan as the text of either format."""

from collections.abc import Collection, Sequence

from nvmetune import outputs
from nvmetune.machine.snapshot import Machine, PlacedDrive
from nvmetune.tuning.export import ExportFormat, shell, tuned
from nvmetune.tuning.export.selection import ExportSelection, select
from nvmetune.tuning.plan import Plan

OUTPUT_KINDS = {
    ExportFormat.SHELL: outputs.SHELL_SCRIPT,
    ExportFormat.TUNED: outputs.TUNED_PROFILE,
}


def selection_for(
    kind: ExportFormat,
    plan: Plan,
    drives: Sequence[PlacedDrive] | None,
    named: Collection[str] = (),
) -> ExportSelection:
    """`drives` are those that the user chose; None where the plan is for every drive.

    `named` holds the findings that the user asked for by name.
    """
    if kind is ExportFormat.SHELL:
        return select(plan, drives, named, shell.obstacle, lasts=False)
    return select(plan, drives, named, tuned.obstacle, lasts=True)


def export_text(kind: ExportFormat, selection: ExportSelection, machine: Machine) -> str:
    if kind is ExportFormat.SHELL:
        return shell.script(selection, machine)
    return tuned.profile(selection, machine)
