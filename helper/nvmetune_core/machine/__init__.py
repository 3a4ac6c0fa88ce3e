"""Reads a machine from sys and proc, without privileges and without judging it."""
