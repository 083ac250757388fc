"""Jobs on other machines, through a Temporal server: the orchestrator's runner, and the worker that serves it."""
