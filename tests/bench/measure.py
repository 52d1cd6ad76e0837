"""Taking turns, and printing figures as the rows of a Markdown table."""

import os
import statistics
from collections.abc import Callable, Sequence

Figures = dict[str, float]
ROUNDS = int(os.environ.get("ROUNDS", "5"))


def in_turns(*contenders: Callable[[], Figures], rounds: int = ROUNDS,
             pick: Callable[[list[float]], float] = statistics.median) -> list[Figures]:
    """Runs the contenders alternately, so that noise hits all alike, and gives each one's figures."""
    runs = [[contender() for contender in contenders] for _ in range(rounds)]
    return [{key: pick([run[key] for run in own]) for key in own[0]} for own in zip(*runs)]


def number(value: float) -> str:
    if value >= 1e6:
        return f"{value / 1e6:.2f}M"
    if value >= 1e4:
        return f"{value / 1e3:.0f}k"
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"


def row(*cells: str | float) -> None:
    texts = [cell if isinstance(cell, str) else number(cell) for cell in cells]
    print("| " + " | ".join(texts) + " |", flush=True)


def table(title: str, columns: Sequence[str]) -> None:
    print(f"\n### {title}\n")
    row(*columns)
    print("|---" * len(columns) + "|")


def times(ratio: float) -> str:
    return f"{ratio:.2f}x"
