"""Builds the lab's guests, or keeps one up for trying things by hand."""

import argparse
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.lab import building, qemu
from tests.lab.guest import Guest


def build(_):
    names = [name for name in ("server", "desktop") if not building.is_built(name)]
    if names and os.geteuid() != 0:
        subprocess.run(["sudo", "true"], check=True)  # One password prompt for both.
    with ThreadPoolExecutor() as pool:
        list(pool.map(building.image, names))


def up(arguments):
    folder = arguments.folder.resolve()
    folder.mkdir(parents=True)
    image = building.image(arguments.guest)
    guest = Guest(folder)
    if arguments.guest == "server":
        guest.power_on(qemu.server(image, arguments.kernel, folder))
    else:
        guest.power_on(qemu.laptop(image, folder))
    guest.install(building.CHECKOUT)
    guest.allow(admin=".*")
    print("The guest is up. Ctrl+C powers it off.", flush=True)
    signal.pause()


def install(arguments):
    Guest(arguments.folder).install(arguments.checkout.resolve())


def run(arguments):
    done = Guest(arguments.folder).run(arguments.script, arguments.user, status=None)
    print(done.out)
    print(done.err, file=sys.stderr)
    sys.exit(done.status)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.lab", description=__doc__)
    commands = parser.add_subparsers(required=True)

    command = commands.add_parser("build", help="build both guests' images, side by side")
    command.set_defaults(action=build)

    command = commands.add_parser("up", help="boot a guest in a new folder, and wait")
    command.add_argument("guest", choices=["server", "desktop"])
    command.add_argument("folder", type=Path)
    command.add_argument("--kernel", choices=["6.1", "6.12"], default="6.1", help="the server's")
    command.set_defaults(action=up)

    command = commands.add_parser("install", help="give a running guest a checkout's code")
    command.add_argument("folder", type=Path)
    command.add_argument("checkout", type=Path, nargs="?", default=building.CHECKOUT)
    command.set_defaults(action=install)

    command = commands.add_parser("run", help="run a bash script in a running guest")
    command.add_argument("folder", type=Path)
    command.add_argument("script")
    command.add_argument("--user", choices=["root", "admin", "visitor"], default="root")
    command.set_defaults(action=run)

    arguments = parser.parse_args()
    arguments.action(arguments)


if __name__ == "__main__":
    main()
