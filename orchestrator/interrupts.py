"""An interrupt that lands in a finalizer or a weak reference's callback is dropped by Python. This raises it again."""

import sys
from types import FrameType


def keep_interrupts() -> None:
    """For a process of redfirst's own: a program that imports the library keeps its hooks."""
    report = sys.unraisablehook

    def dropped(unraisable: "sys.UnraisableHookArgs") -> None:
        interrupt = unraisable.exc_value
        if not isinstance(interrupt, KeyboardInterrupt):
            report(unraisable)
            return

        def at_next_call(frame: FrameType, event: str, function: object) -> None:
            name = frame.f_code.co_name if event == "call" else getattr(function, "__name__", "")
            if event in ("call", "c_call") and name != "__exit__":  # a lock must still be released
                raise interrupt  # which also removes this function

        # A second signal would be handled, and dropped, inside this hook; some handlers also fire only once.
        sys.setprofile(at_next_call)

    sys.unraisablehook = dropped
