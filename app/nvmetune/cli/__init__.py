"""The command line: a thin face on the same functions as the wizard's."""
