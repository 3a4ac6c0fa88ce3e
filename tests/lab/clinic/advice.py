"""Cures that run what the advice says, so that each command that `why` shows has been run."""

import re


def advised(cause, stdin="", between=""):
    """The advice's first command for root, which gets `stdin`. After `between`, its second too."""

    def follow(bed):
        (found,) = (each for each in bed.answer["causes"] if each["id"] == cause)
        commands = [each for each in re.findall("`(.+?)`", found["advice"]) if "sudo " in each]
        _run(bed, commands[0], stdin)
        if between:
            bed.run(between)
            _run(bed, commands[1], stdin)

    return follow


def _run(bed, command, stdin):
    print(f"  following: {command}")
    bed.run(f'sudo() {{ "$@"; }}; printf %s "{stdin}" | {{ {command}; }}')
