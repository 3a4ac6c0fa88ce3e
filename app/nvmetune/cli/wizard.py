"""`nvmetune` alone: the window, or with no display a look at the machine, in the terminal."""

import os
from argparse import Namespace

from nvmetune.host import Host
from nvmetune_core.errors import Failed


def open_wizard(_: Namespace, host: Host) -> int:
    if not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))):
        from nvmetune.cli.first_look import look_and_offer_a_test

        return look_and_offer_a_test(host)
    try:
        from nvmetune.gui.start import show_wizard
    except ImportError as error:
        raise Failed(
            f"The window cannot open: {error}. `make run` installs Qt's libraries. Every other "
            "command works without them; see `nvmetune --help`."
        ) from None
    return show_wizard(host)
