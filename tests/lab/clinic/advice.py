"""Cures that run what the advice says, so that each command that `why` shows has been run."""

import re


def advised(cause, stdin="", steps=1):
    """The advice's first commands that are for root. Each gets `stdin`, such as a passphrase."""

    def follow(bed):
        (found,) = (each for each in bed.answer["causes"] if each["id"] == cause)
        commands = [each for each in re.findall("`(.+?)`", found["advice"]) if "sudo " in each]
        assert commands, found["advice"]
        for command in commands[:steps]:
            print(f"  following: {command}")
            bed.run(f'sudo() {{ "$@"; }}; printf %s "{stdin}" | {{ {command}; }}')

    return follow
