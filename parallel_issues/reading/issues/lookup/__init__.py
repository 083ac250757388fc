"""Finds the file or folder that a written path means. Start at `locator`."""
