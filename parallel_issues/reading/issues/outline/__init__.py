"""Cuts a body into sentences, each with what the headings above it say. Start at `sentences`."""
