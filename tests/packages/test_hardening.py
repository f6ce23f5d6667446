import pytest

from support.commands import run_command
from support.processes import BUILD_DIRECTORY


@pytest.mark.parametrize("program", ["eureka-registry", "eureka-operator", "eurekactl"])
def test_executables_are_hardened(program):
    readelf_result = run_command(
        "readelf",
        "--wide",
        "--segments",
        "--dynamic",
        "--dyn-syms",
        BUILD_DIRECTORY / "bin" / program,
    )
    for marker in "NOW PIE", "GNU_RELRO", "__stack_chk_fail", "_chk@GLIBC", "__glibcxx_assert_fail":
        assert marker in readelf_result.stdout
    (stack_segment,) = (line for line in readelf_result.stdout.splitlines() if "GNU_STACK" in line)
    assert " RW " in stack_segment


@pytest.mark.parametrize("program", ["eureka-registry", "eureka-operator", "eurekactl"])
def test_timed_waits_use_monotonic_clock(program):
    symbols = run_command(
        "readelf", "--wide", "--dyn-syms", BUILD_DIRECTORY / "bin" / program
    ).stdout
    assert "pthread_cond_clockwait" in symbols


@pytest.mark.parametrize("program", ["eureka-registry", "eureka-operator", "eurekactl"])
def test_no_library_is_loaded_from_working_directory(program, tmp_path):
    (tmp_path / "libssl.so.3").write_text("not a library")
    run_command(BUILD_DIRECTORY / "bin" / program, "--version", cwd=tmp_path)
