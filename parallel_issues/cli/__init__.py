"""Commands, wiring and display."""
