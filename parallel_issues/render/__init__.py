"""What people and agents read: reasons, advice, plans, prompts, pull requests and reports. Pure."""
