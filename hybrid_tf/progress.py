"""Progress on standard error: a bar with the time left in a terminal, and plain lines in a log."""

import datetime
import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress
from rich.console import Console

_SECONDS_BETWEEN_LOG_LINES = 60


class Bar:
    def __init__(self, display: progress.Progress) -> None:
        self._display = display
        self._task = display.tasks[0]
        self._logged_at = time.monotonic()

    def advance(self, amount: int) -> None:
        self._display.advance(self._task.id, amount)
        if (
            not self._display.console.is_terminal
            and time.monotonic() - self._logged_at > _SECONDS_BETWEEN_LOG_LINES
        ):
            self._logged_at = time.monotonic()
            seconds = self._task.time_remaining
            left = f", {datetime.timedelta(seconds=seconds)} left" if seconds else ""
            self.say(f"{self._task.description}: {self._task.percentage:.0f}%{left}")

    def say(self, line: str) -> None:
        self._display.console.print(line, markup=False, highlight=False, soft_wrap=True)


@contextmanager
def progress_bar(description: str, total: int, hidden: bool = False) -> Iterator[Bar]:
    console = Console(stderr=True)
    with progress.Progress(
        progress.TextColumn("{task.description}"),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
        console=console,
        disable=hidden or not total or not console.is_terminal,
        redirect_stdout=False,
        refresh_per_second=2,
        speed_estimate_period=180,
    ) as display:
        display.add_task(description, total=total)
        yield Bar(display)
