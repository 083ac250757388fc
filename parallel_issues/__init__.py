"""Turn a batch of issues into merged, green pull requests."""
