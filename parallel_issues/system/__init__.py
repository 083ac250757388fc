"""Processes, git, tmux and the store."""
