"""Which tasks may run together, and in what order. Pure."""
