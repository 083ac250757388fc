"""What the commands do, with no terminal."""
