"""Text to dependencies, files, criteria and sizes. Pure.

`issues/` reads an issue or a task file, and `lists/` splits a pasted list into items. Both use the modules here:
`visible` drops what GitHub hides, `markdown` finds blocks, and `kinds` says what sort of work a request is.
"""
