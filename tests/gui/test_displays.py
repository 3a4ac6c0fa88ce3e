"""Every step fits a small screen and a scaled one, in light and dark, under X11 and Wayland."""

import contextlib
import json
import os
import subprocess
import sys

import pytest

from tests.support.private_bus import CHECKOUT

#: Of a scaled screen's 540 lines, a panel and the title bar take some.
SCREENS = [((1024, 640), 1, [1024, 640]), ((1920, 1080), 2, [960, 500])]


@contextlib.contextmanager
def running(*command, **options):
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, **options) as server:
        try:
            yield server
        finally:
            server.terminate()


@contextlib.contextmanager
def x11(pixels, scale, _folder, _qtbot):
    screen = "-screen", "0", f"{pixels[0]}x{pixels[1]}x24"
    with running(
        "Xvfb", "-displayfd", "1", "-nolisten", "tcp", *screen, stdout=subprocess.PIPE, text=True
    ) as server:
        yield {"DISPLAY": f":{server.stdout.readline().strip()}", "QT_SCALE_FACTOR": str(scale)}


@contextlib.contextmanager
def wayland(pixels, scale, folder, qtbot):
    variables = {"XDG_RUNTIME_DIR": str(folder), "WAYLAND_DISPLAY": "display"}
    screen = f"--width={pixels[0] // scale}", f"--height={pixels[1] // scale}", f"--scale={scale}"
    headless = "--backend=headless-backend.so", "--no-config", "--socket=display"
    with running("weston", *headless, *screen, env=os.environ | variables):
        qtbot.waitUntil((folder / "display").exists, timeout=30_000)
        yield variables


@pytest.mark.parametrize(("platform", "display"), [("xcb", x11), ("wayland", wayland)])
@pytest.mark.parametrize(("pixels", "scale", "size"), SCREENS, ids=["small", "scaled"])
def test_every_step_fits(qtbot, on_disk, platform, display, pixels, scale, size):
    command = [sys.executable, "-m", "tests.gui.on_a_display", on_disk, *map(str, size)]
    with display(pixels, scale, on_disk, qtbot) as variables:
        variables |= {"QT_QPA_PLATFORM": platform, "HOME": str(on_disk)}
        environment = os.environ | variables
        done = subprocess.run(
            command, cwd=CHECKOUT, env=environment, capture_output=True, text=True, check=False
        )

    assert done.returncode == 0, done.stderr
    seen = json.loads(done.stdout)
    assert seen["platform"] == platform
    fits = {"size": size, "scale": scale, "too_wide": False, "cut_off": []}
    assert seen["steps"] == {
        f"{theme} {step}": fits | {"is_dark": theme == "dark"}
        for theme in ("light", "dark")
        for step in ("machine", "checklist", "measure", "results")
    }
