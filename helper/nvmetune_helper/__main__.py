"""Started by systemd as `python3 -I <this file>`, so nothing but our own folder joins the path."""

import os
import sys

if __name__ == "__main__":
    sys.path.insert(0, os.path.dirname(os.path.dirname(os.path.abspath(__file__))))

    from nvmetune_helper.root_system import RootSystem
    from nvmetune_helper.service import Service

    Service(RootSystem()).run()
