"""Prints one table row for each target, and exits with 1 if any is missed."""

import sys
import tempfile
from pathlib import Path

from bench import importing

if __name__ == "__main__":
    met = []
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        for row in importing.rows(Path(folder)):
            print(
                f"| {row.what} | {row.target} | {row.measured} | {'met' if row.met else 'MISSED'} |"
            )
            met.append(row.met)
    sys.exit(not all(met))
