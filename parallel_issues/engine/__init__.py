"""The reconcile loop, which makes every change to the forge and the target branch."""
