"""The real engine, driven through in-memory ports and a fake clock by seeded agents, CI, people, outages and crashes.

    python -m tests.support.simulation SEED     prints one history

`history.py` sets a run up and sees it through, and `promises.py` says what must hold meanwhile.
"""
