"""The command line: commands, questions and display."""
