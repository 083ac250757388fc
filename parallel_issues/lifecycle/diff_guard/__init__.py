"""The guard on every diff. `judge.objections` decides, and `leave` says what that means for a task."""
