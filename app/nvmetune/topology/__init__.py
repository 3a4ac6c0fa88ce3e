"""How a machine is wired: what each drive hangs from, and what that allows."""
