"""The text of an issue or a task file, to its dependencies, files, criteria and ratings.

Start at `reader`, which gives a `result.Reading`:

1. `outline/` cuts the body into sentences, each with what the headings, labels and table columns above it say.
2. `prose/` reads one sentence: the issues that it numbers and the paths that it mentions. Its rules are `phrase`
   patterns over the words of `vocabulary`.
3. `dependencies` gathers the links between issues, with those of `order`, `drawings` and `names`.
4. `files` decides which paths are claimed. `code_paths` finds those in code, and `locator` finds each in the tree.
5. `fields` reads the goal, criteria, priority and size.
"""
