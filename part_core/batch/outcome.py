"""How a target ended, in a form that can pass between processes."""

from collections import Counter
from collections.abc import Mapping
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from part_core.errors import InputError


class State(StrEnum):
    DONE = "done"
    SKIPPED = "skipped"
    FAILED = "failed"


class Outcome(NamedTuple):
    state: State
    message: str
    is_bad_input: bool = False

    @classmethod
    def of_error(cls, error: BaseException, target: Path) -> "Outcome":
        if isinstance(error, InputError):
            return cls(State.FAILED, str(error), is_bad_input=True)
        return cls(State.FAILED, f"{target}: {type(error).__name__}: {error}")


def tally(outcomes: Mapping[Path, Outcome]) -> str:
    """The counts, then a line for each target that failed."""
    counts = Counter(outcome.state for outcome in outcomes.values())
    failed = sorted(target for target, outcome in outcomes.items() if outcome.state == State.FAILED)
    lines = [", ".join(f"{counts[state]:,} {state}" for state in State)]
    return "\n".join(lines + [f"failed: {target}" for target in failed])
