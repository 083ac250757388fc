"""Text to dependencies, files, criteria and sizes. Pure.

Start at `reader`, which takes an issue through these stages and gives a `result.Reading`:

1. `visible` drops what GitHub hides. `lines` cuts the rest into headings, items, rows and code, on top of `markdown`.
2. `outline` makes sentences of those. `tokens` tags their words from `vocabulary`, and `scope` and `tables` add what
   the headings, labels and columns above a sentence say.
3. `dependencies` gathers the order. `relations` reads each sentence's numbers, with `phrasing` and `roles`.
4. `targets` decides which files are claimed. `namings` finds paths in prose and `listings` in code, each with one
   of the `stances`. `locator` looks them up, with `spelling` and `tree`.
5. `fields` and `ratings` read the goal, criteria, priority and size. `notes` collects doubts throughout.

Three readers stand apart from it: `punch` (with `punch_*`) splits a pasted list into items, `kinds` (with `kinds_*`)
says what sort of work a request is, and `names` matches a dependency that is written as a title.
"""
