"""Passes that a model or a person edits, `retire` among them.

An editor is shown each subject as a sheet (`sheet`) and answers with steps (`steps`). The steps are checked (`audit`),
and then change the draft that the rules made (`amendment`). They come from a plan file (`plan_file`), from an
assistant's tool calls (`submissions`) or from the configured model (`model`). `run` has the entry points.
"""
