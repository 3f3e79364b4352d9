"""Long work says how far it has come, and short work says nothing."""

from itertools import count

import pytest

from memlib import progress
from memlib.cli import terminal
from memlib.cli.terminal import StepProgress


@pytest.fixture
def reports():
    found = []
    token = progress.reporter.set(lambda *report: found.append(report))
    yield found
    progress.reporter.reset(token)


def test_forget_reports_each_search_of_many_files_to_its_end(library, reports, monkeypatch):
    library.file("home", long="[stated] door_code: 482913")
    library.forget("door_code")
    assert not reports
    monkeypatch.setattr(progress, "MANY", 3)
    library.forget("door_code")
    assert {step for step, _, _ in reports} == {"Searching the files"}
    assert [done for _, done, total in reports if done == total] == [reports[0][2]] * 2


@pytest.mark.parametrize(("seconds_each", "said"), [(0.1, []), (2, ["40%", "70%"])])
def test_without_a_terminal_a_line_is_printed_every_few_seconds(seconds_each, said, monkeypatch):
    lines, show = [], StepProgress()
    monkeypatch.setattr(terminal, "warn", lines.append)
    monkeypatch.setattr(terminal.time, "monotonic", count(step=seconds_each).__next__)
    for done in range(1, 11):
        show("Reading", done, 10)
    assert lines == [f"Reading: {each}" for each in said]


def test_a_step_is_announced_once_even_if_it_has_nothing_to_do(monkeypatch):
    lines, show = [], StepProgress(announce=True)
    monkeypatch.setattr(terminal, "warn", lines.append)
    for report in ("Reading", 0, 0), ("Reading", 0, 0), ("Distilling", 0, 2), ("Distilling", 2, 2):
        show(*report)
    assert lines == ["Reading…", "Distilling…"]
