"""The installed helper, with the fault hook in it."""

import runpy

import faults

faults.install("/run/nvmetune/fault")
runpy.run_path("/usr/local/lib/nvmetune/nvmetune_helper/__main__.py", run_name="__main__")
