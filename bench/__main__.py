"""Usage: python -m bench [PART...]. A row for each target; it exits with 1 if one is missed."""

import sys
import tempfile
from pathlib import Path

from bench import commands, importing, window

_PARTS = (
    *(window.load, commands.own_cpu, window.start, commands.check, commands.inspecting),
    *(window.ageing, commands.sweep, commands.paging, importing.imports),
)
_VERDICTS = {True: "met", False: "MISSED", None: "too noisy to tell"}

if __name__ == "__main__":
    met = []
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        for part in (p for p in _PARTS if p.__name__ in sys.argv[1:] or not sys.argv[1:]):
            for row in part(Path(folder)):
                print(
                    f"| {row.what} | {row.target} | {row.measured} | {_VERDICTS[row.met]} |",
                    flush=True,
                )
                met.append(row.met)
    sys.exit(False in met)
