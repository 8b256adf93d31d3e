"""The one deadline of a run that strengthens a suite. Measuring, searching and judging all take their time from it."""

import os
import time
from dataclasses import dataclass

from ...sandbox.guest.forks import cores

OVERRUN = 1.5  # the whole run may take this many times its budget
_LEAST_SECONDS = 30.0  # no run is refused for needing this much
_OUTSIDE = 2.5  # seconds to start redfirst, to deliver and to report
_MARGIN = 0.06  # for estimates that turn out low


@dataclass(frozen=True)
class Deadline:
    began: float  # when the environment was ready, by `time.monotonic`
    budget: float

    @property
    def spent(self) -> float:
        return time.monotonic() - self.began

    @property
    def left(self) -> float:
        """Seconds until all must be judged."""
        return self.budget * OVERRUN * (1 - _MARGIN) - _OUTSIDE - self.spent

    @property
    def tolerated(self) -> float:
        """A run that needs more seconds than this is not begun. Other work on the machine is not the suite's fault."""
        return max(self.budget * OVERRUN, _LEAST_SECONDS) * crowding()


def crowding() -> float:
    """How many times longer work takes now than on an idle machine."""
    return max(os.getloadavg()[0] / cores(), 1.0)
