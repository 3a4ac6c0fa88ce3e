"""Runs studies: finds the target, drives fio, and watches the machine meanwhile."""
