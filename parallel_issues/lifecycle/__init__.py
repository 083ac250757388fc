"""What happens to a task next. Pure."""
