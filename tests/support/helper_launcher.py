"""Usage: helper_launcher.py ROOT. The real helper on a made-up machine, with the fault hook."""

import sys
from pathlib import Path

if __name__ == "__main__":
    checkout = Path(__file__).resolve().parents[2]
    sys.path[:0] = [str(checkout / "helper"), str(checkout)]

    from nvmetune_helper.service import Service
    from tests.support import faults
    from tests.support.made_up_kernel import MadeUpKernel

    system = MadeUpKernel(sys.argv[1])
    faults.install(system.path("/fault"))
    Service(system).run()
