"""The root service. It uses the distribution's Python, dbus-python and GLib, and nothing else."""
