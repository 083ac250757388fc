"""The sample project of `parallel-issues demo`, and the scripted agent that works on it."""
