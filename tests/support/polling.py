import time


def wait_until(condition, timeout=10, interval=0.05):
    """Polls `condition` and returns its first truthy result.

    Retries on AssertionError and OSError, and raises the last error after `timeout` seconds.
    """
    deadline = time.monotonic() + timeout
    while True:
        try:
            if result := condition():
                return result
            last_error = AssertionError(f"condition returned {result!r} after {timeout} s")
        except (AssertionError, OSError) as error:
            last_error = error
        if time.monotonic() > deadline:
            raise last_error
        time.sleep(interval)
