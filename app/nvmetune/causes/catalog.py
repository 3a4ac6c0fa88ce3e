"""Every cause. Importing a module registers its causes."""

from nvmetune.causes import (
    caps,
    in_other_programs,
    in_the_drive,
    in_the_file_system,
    in_the_layers,
    in_the_link,
    in_the_processor,
    regression,
    stored_drive,
    stored_heat,
    stored_links,
    stored_load,
    stored_method,
    stored_waits,
    trimming,
)
from nvmetune.causes.cause import CAUSES

__all__ = [
    "CAUSES",
    "caps",
    "in_other_programs",
    "in_the_drive",
    "in_the_file_system",
    "in_the_layers",
    "in_the_link",
    "in_the_processor",
    "regression",
    "stored_drive",
    "stored_heat",
    "stored_links",
    "stored_load",
    "stored_method",
    "stored_waits",
    "trimming",
]
