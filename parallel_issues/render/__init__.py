"""Plans, prompts and reports as Markdown. Pure."""
