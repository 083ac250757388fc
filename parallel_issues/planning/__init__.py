"""Which tasks may run together, and in what order. Pure.

Start at `planner`. `scheduler` divides the tasks into waves, and `verify` checks them.
The scheduler searches under `constraints`: the dependencies and conflicts in `graph`, and the `risk` of
conflicts in the files that `prediction/` finds likely. references/wave-analysis-guide.md has the method.
"""
