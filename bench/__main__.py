"""Usage: python -m bench [PART...]. A row for each target; it exits with 1 if one is missed."""

import compileall
import sys
import tempfile
from pathlib import Path

import nvmetune
import nvmetune_core
from bench import commands, grid, importing, spdk_tail, storing, watching, window, writing

_PARTS = (
    *(grid.grid, grid.dead_time, window.start, window.own_core, window.every_core),
    *(window.window_cpu, commands.own_cpu, commands.check, commands.inspecting),
    *(window.ageing, commands.report, commands.paging, importing.imports),
    *(storing.saving, storing.listing, writing.write_job),
    *(watching.watch_cpu, watching.watch_memory, spdk_tail.spdk_tail),
)
_VERDICTS = {True: "met", False: "MISSED", None: "too noisy to tell"}

if __name__ == "__main__":
    met = []
    # An installed copy has its bytecode, whatever PYTHONDONTWRITEBYTECODE says.
    for package in (nvmetune, nvmetune_core):
        compileall.compile_dir(package.__path__[0], quiet=1)
    named = sys.argv[1:]
    parts = [part for part in _PARTS if not named or part.__name__ in named]
    for part in parts:
        with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
            for row in part(Path(folder)):
                verdict = _VERDICTS[row.met] if row.target else ""
                print(f"| {row.what} | {row.target} | {row.measured} | {verdict} |", flush=True)
                met.append(row.met)
    sys.exit(False in met)
