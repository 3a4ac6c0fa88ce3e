import gc
import sys


def start() -> int:
    gc.disable()  # Loading makes no garbage, and collecting it anyway slows every command.
    from nvmetune.cli.main import main

    gc.freeze()
    gc.enable()
    return main()


if __name__ == "__main__":
    sys.exit(start())
