"""Runs commands to completion."""

import os
import subprocess

from support.processes import BUILD_DIRECTORY

EUREKACTL = BUILD_DIRECTORY / "bin" / "eurekactl"


def run_command(*command, expected_exit_code=0, env=None, timeout=600, **options):
    """Runs `command`, asserts `expected_exit_code` and returns the CompletedProcess."""
    result = subprocess.run(
        command,
        capture_output=True,
        text=True,
        timeout=timeout,
        env=os.environ | (env or {}),
        **options,
    )
    assert result.returncode == expected_exit_code, result.stdout + result.stderr
    return result
