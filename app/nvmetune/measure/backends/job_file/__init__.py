"""The user's own fio job file.

fio's parser follows includes, expands variables and loads code, so it never sees the user's text.
We read the file (`text`, `reading`, `values`), keep the options that are known to be harmless
(`allowed`, `checking`), and give its jobs files, sizes and ends of ours (`fitting`). fio gets a new
file made from that (`load`), in a sandbox whose only writable place is a fresh folder of ours.
"""
