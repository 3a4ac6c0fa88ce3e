"""A plan for machines that do not run nvmetune: a shell script, or a TuneD profile."""

from nvmetune_core.ids import Id


class ExportFormat(Id):
    SHELL = "shell"
    TUNED = "tuned"
