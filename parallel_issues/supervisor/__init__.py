"""The supervisor, which runs one job inside a pane."""
