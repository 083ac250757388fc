"""A file per command: its options, a call into `runs`, and the output.

Every command's file is loaded for `--help`, `status` and each Tab. So a command that plans or drives a run imports
that part, and with it PyGithub, networkx and Jinja, in its body.
"""
