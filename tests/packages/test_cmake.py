"""Builds the example project out of tree, with find_package and with FetchContent."""

import json
import os
import re
import shutil

from support.commands import run_command
from support.processes import BUILD_DIRECTORY, REPOSITORY_ROOT


def build_example(directory, *options):
    source_directory = shutil.copytree(
        REPOSITORY_ROOT / "examples" / "discover", directory / "discover"
    )
    build_directory = directory / "build"
    run_command("cmake", "-S", source_directory, "-B", build_directory, "-G", "Ninja", *options)
    run_command(
        "cmake", "--build", build_directory, "--parallel", str(len(os.sched_getaffinity(0)))
    )
    return build_directory


def assert_example_discovers_instance(build_directory, registry):
    registry.register_instance()
    assert (
        run_command(build_directory / "discover", registry.url, input="orders").stdout
        == "orders-1\n"
    )


def create_source_repository(directory):
    """Creates a Git repository from the working tree, including uncommitted changes."""
    for component in ("cmake", "registry"):
        shutil.copytree(REPOSITORY_ROOT / component, directory / component)
    shutil.copy(REPOSITORY_ROOT / "CMakeLists.txt", directory)
    git_command = (
        "git",
        "-C",
        directory,
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.invalid",
    )
    run_command(*git_command, "init", "--initial-branch=main")
    run_command(*git_command, "add", ".")
    run_command(*git_command, "commit", "--message=Sources")
    return directory.as_uri()


def test_example_builds_against_installed_library(registry, tmp_path):
    run_command("cmake", "--install", BUILD_DIRECTORY, "--prefix", tmp_path / "staged")
    prefix = (tmp_path / "staged").rename(tmp_path / "moved")
    for program in ("eureka-registry", "eureka-operator", "eurekactl"):
        assert run_command(prefix / "bin" / program, "--version").stdout.startswith(f"{program} ")
    assert_example_discovers_instance(
        build_example(tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}"), registry
    )


def test_example_builds_with_fetch_content(registry, tmp_path):
    build_directory = build_example(
        tmp_path,
        f"-DEUREKAPEER_GIT={create_source_repository(tmp_path / 'origin')}",
        "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON",
        *(f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ("CLI11", "yaml-cpp", "GTest")),
    )
    assert_example_discovers_instance(build_directory, registry)

    compile_commands = json.loads((build_directory / "compile_commands.json").read_text())
    commands_by_target = {
        re.search(r"(\w+)\.dir", entry["output"])[1]: entry["command"] for entry in compile_commands
    }
    components = "base", "protocol", "net", "client"
    assert set(commands_by_target) == {
        "discover",
        *(f"eurekapeer_{component}" for component in components),
    }
    for private_flag in ("-Wshadow", "-fstack-protector", "EUREKAPEER_VERSION", "-include"):
        assert private_flag not in commands_by_target["discover"]
