"""Which tasks may run together, and in what order. Pure.

Start at `planner`. It has `scheduler` cut the waves (a `search` over a `board` of `graph`, `overlap` and `risk`),
`verify` check them and `placement` explain them. Before that, `prediction` gives tasks their likely files, from
`signals`, `history` and `terms`. references/wave-analysis-guide.md describes the method.
"""
