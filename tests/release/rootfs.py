"""Creates minimal Debian root file systems, to test on hosts with no dependencies installed."""

import shutil

from support.commands import run_command
from support.processes import REPOSITORY_ROOT


def make_rootfs(directory, debian_release, *packages):
    """Creates a root file system with micromamba and the host's locally added CA certificates."""
    packages = ",".join(["ca-certificates", *packages])
    local_ca_directory = "/usr/local/share/ca-certificates"
    hooks = (
        f"--setup-hook=mkdir -p $1{local_ca_directory}",
        f"--setup-hook=sync-in {local_ca_directory} {local_ca_directory}",
    )
    run_command(
        "mmdebstrap",
        "--quiet",
        "--variant=minbase",
        f"--include={packages}",
        *hooks,
        debian_release,
        directory,
    )
    (directory / "etc/hosts").write_text("127.0.0.1 localhost\n")
    shutil.copy(shutil.which("micromamba"), directory / "usr/local/bin")
    return directory


def extract_sources(directory):
    """Extracts the source tree of HEAD into `directory`."""
    directory.mkdir(parents=True)
    run_command(
        "bash",
        "-o",
        "pipefail",
        "-c",
        'git -C "$0" archive HEAD | tar -x -C "$1"',
        REPOSITORY_ROOT,
        directory,
    )
    return directory


def build_chroot_command(root, *command):
    """Returns a command line that runs `command` chrooted in `root` with a clean environment."""
    mount_script = (
        'mount -t proc proc "$0/proc" && mount --rbind /dev "$0/dev" && exec chroot "$0" "$@"'
    )
    ca_variables = [
        f"{name}=/etc/ssl/certs/ca-certificates.crt" for name in ("SSL_CERT_FILE", "PIP_CERT")
    ]
    env = "env", "-i", "HOME=/root", "PATH=/usr/local/bin:/usr/bin:/usr/sbin", *ca_variables
    return [
        "unshare",
        "--mount",
        "--pid",
        "--kill-child",
        "sh",
        "-c",
        mount_script,
        root,
        *env,
        *command,
    ]
