"""Tests of the packaged chart archive and the staged image, independent of the source tree."""

from cluster.kubernetes import run_hack_script
from support.certificates import CertificateAuthority
from support.commands import run_command


def test_packaged_chart_installs(namespace):
    namespace.run_helm(
        "install", "eureka", run_hack_script("package", "chart"), "--wait", "--timeout=90s"
    )
    namespace.run_kubectl("wait", "eurekapeer/eureka", "--for=condition=Ready", "--timeout=90s")
    assert "Succeeded" in namespace.run_helm("test", "eureka")


def test_image_loads_java_8_key_store(tmp_path):
    run_hack_script("image", "--stage", tmp_path)
    CertificateAuthority(tmp_path).create_key_store("old", "hush", "-legacy")
    settings = "--server.ssl.key-store=/old.p12", "--server.ssl.key-store-password=hush"
    run_command("chroot", tmp_path, "/usr/bin/eureka-registry", "--check", *settings)
