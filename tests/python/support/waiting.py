"""Waiting for a condition. A passing test never waits the whole time."""

import time

# Long enough for a JVM to start on a busy machine.
PATIENCE_SECONDS = 45


def wait_until(condition, what):
    """Polls until the condition gives something true, and returns that."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(0.01)
    return result
