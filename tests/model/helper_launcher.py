"""Usage: helper_launcher.py ROOT. The real helper on a machine with model drives."""

import os
import sys
from pathlib import Path

if __name__ == "__main__":
    checkout = Path(__file__).resolve().parents[2]
    sys.path[:0] = [str(checkout / "helper"), str(checkout)]

    from tests.model.helpers_kernel import ModelKernel
    from tests.model.surroundings import use_made_up_cpus
    from tests.support.helper_launcher import serve

    use_made_up_cpus(setattr, sys.argv[1])
    kernel = ModelKernel(sys.argv[1])
    os.rmdir = kernel.remove_folder
    os.chmod = kernel.set_mode
    serve(kernel)
