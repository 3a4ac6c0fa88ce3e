"""Builds and starts fio jobs from bounded values. A job file is code, so none is ever accepted."""
