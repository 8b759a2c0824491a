"""Work that stops whenever the interface needs a turn.

It is written as a generator. `yield None` is a place to pause while holding bpy references, so the scene
must not be edited before the next step. `yield function` has a function that uses no bpy called on a
short-lived thread, and gives its result; no bpy reference may be held across that.
"""

import time
from collections.abc import Callable, Generator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, Generic, TypeVar

Result = TypeVar("Result")
Steps = Generator[Callable[[], Any] | None, Any, Result]


def finish(steps: Steps[Result]) -> Result:
    """Run them all now, on this thread."""
    try:
        work = next(steps)
        while True:
            work = steps.send(work and work())
    except StopIteration as stop:
        return stop.value
    finally:
        steps.close()


class Stepper(Generic[Result]):
    result: Result

    def __init__(self, steps: Steps[Result]) -> None:
        self._steps = steps
        self._aside: Future[Any] | None = None
        self.holds_scene = False
        self.is_done = False

    def advance(self, seconds: float) -> bool:
        """Go on for about so long. Returns whether the end is reached."""
        deadline = time.monotonic() + seconds
        while not self.is_done and (left := deadline - time.monotonic()) > 0:
            if self._aside and not wait([self._aside], left).done:
                break
            self._step()
        return self.is_done

    def close(self) -> None:
        """Abandon the rest. The generator's `finally` clauses run."""
        if self._aside:
            wait([self._aside])
        self._steps.close()
        self.holds_scene = False

    def _step(self) -> None:
        aside, self._aside = self._aside, None
        try:
            work = self._steps.send(aside and aside.result())
        except StopIteration as stop:
            self.result, self.is_done, self.holds_scene = stop.value, True, False
            return
        self.holds_scene = work is None
        if work:
            thread = ThreadPoolExecutor(1)
            self._aside = thread.submit(work)
            thread.shutdown(wait=False)
