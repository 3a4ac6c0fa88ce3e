"""Cures that run what the advice says, so that each command that `why` shows has been run."""

import re


def advised(cause, stdin=""):
    """The first command of the advice that is for root. It gets `stdin`, such as a passphrase."""

    def follow(bed):
        (found,) = (each for each in bed.answer["causes"] if each["id"] == cause)
        command = next(each for each in re.findall("`(.+?)`", found["advice"]) if "sudo " in each)
        print(f"  following: {command}")
        bed.run(f'sudo() {{ "$@"; }}; printf %s "{stdin}" | {{ {command}; }}')

    return follow
