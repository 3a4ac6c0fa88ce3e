"""SPDK's programs: where they lie, and how one run of each is started and followed."""
