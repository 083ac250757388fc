"""A plan read back from JSON (`--plan`)."""
