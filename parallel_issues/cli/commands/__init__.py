"""A file per command: its options, a call into `runs`, and the output. One that returns a number exits with it.

All are loaded for `--help`, `status` and each Tab. So those that need PyGithub, networkx or Jinja import in their body.
"""
