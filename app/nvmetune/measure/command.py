"""The command that measures a result's study again."""

import shlex
from collections.abc import Mapping
from typing import Any

from nvmetune.machine.target_summary import TargetKind
from nvmetune.measure import options
from nvmetune.measure.option import Option
from nvmetune.measure.study import Study
from nvmetune.results.model import Result

_NAMED_BY_PATH = (TargetKind.FOLDER, TargetKind.DRIVE, TargetKind.BLOCK)
_SIZE_UNITS = {"G": 1 << 30, "M": 1 << 20, "K": 1 << 10}


def command_with_more_runs(study: Study, result: Result, repeats: int) -> str | None:
    """None where the result does not hold all that would have to be typed."""
    workload = str(result.request.get(options.WORKLOAD.key) or "")
    taken = study.options_on(study.backend_for(workload or None))
    if options.REPEATS not in taken or not result.targets:
        return None
    if any(target.kind not in _NAMED_BY_PATH for target in result.targets):
        return None
    words = ["nvmetune", "run", study.name]
    for target in result.targets:
        words += ["--target", target.path]
    values = result.request | {options.REPEATS.key: repeats}
    for option in taken:
        value = option.stored_in(values)
        if not value or not option.flag:  # One without a flag follows from the others.
            continue
        if option.names_file or option.separator not in (None, ","):
            return None
        words.append(option.flag)
        if option.parse:
            words.append(_as_typed(option, value))
    return shlex.join(words)


def _as_typed(option: Option[Any], value: object) -> str:
    if isinstance(value, Mapping):
        return ",".join(f"{name}={_as_typed(option, figure)}" for name, figure in value.items())
    if isinstance(value, list | tuple):
        return ",".join(_as_typed(option, each) for each in value)
    if option is options.PAUSE:
        return f"{value}us"
    if isinstance(value, int) and option in (options.SIZE, options.BLOCK_SIZE, options.BLOCK_SIZES):
        for unit, size in _SIZE_UNITS.items():
            if value % size == 0:
                return f"{value // size}{unit}"
    return f"{value:.15g}" if isinstance(value, float) else str(value)
