import subprocess


def run_openssl(*arguments):
    subprocess.run(["openssl", *map(str, arguments)], check=True, capture_output=True)


class CertificateAuthority:
    """A temporary certificate authority that writes its files to `directory`."""

    def __init__(self, directory, name="ca"):
        self.directory = directory
        self.certificate, self.key = self._create_certificate(
            name, "-addext", "keyUsage=keyCertSign"
        )

    def _create_certificate(self, name, *options):
        certificate, key = self.directory / f"{name}.crt", self.directory / f"{name}.key"
        run_openssl(
            *("req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"),
            *("-days", 2, "-subj", f"/CN={name}", "-out", certificate, "-keyout", key, *options),
        )
        return certificate, key

    def issue_certificate(self, name, subject_alt_names="DNS:localhost,IP:127.0.0.1"):
        """Returns the paths of a certificate and its key."""
        return self._create_certificate(
            *(name, "-CA", self.certificate, "-CAkey", self.key),
            *(
                "-addext",
                "basicConstraints=CA:FALSE",
                "-addext",
                f"subjectAltName={subject_alt_names}",
            ),
        )

    def expire_certificate(self, certificate, key):
        """Overwrites `certificate` with an expired certificate for the same `key`."""
        request_path, expired_path = (
            certificate.with_suffix(".csr"),
            certificate.with_suffix(".expired"),
        )
        run_openssl("req", "-new", "-key", key, "-subj", "/CN=expired", "-out", request_path)
        run_openssl(
            *("x509", "-req", "-in", request_path, "-out", expired_path, "-days", -1),
            *("-CA", self.certificate, "-CAkey", self.key),
        )
        expired_path.replace(certificate)

    def create_key_store(self, name, password, *options):
        certificate, key = self.issue_certificate(name)
        store_path = self.directory / f"{name}.p12"
        run_openssl(
            *("pkcs12", "-export", "-in", certificate, "-inkey", key, "-out", store_path),
            *("-certfile", self.certificate, "-passout", f"pass:{password}", *options),
        )
        return store_path

    def create_java_trust_store(self, password):
        """Creates the store with keytool, which sets the attribute that Java requires for trust."""
        store_path = self.directory / "trust.p12"
        command = ["keytool", "-importcert", "-noprompt", "-file", self.certificate]
        command += ["-keystore", store_path, "-storepass", password]
        subprocess.run(command, check=True, capture_output=True)
        return store_path


def make_pem_settings(pem_paths):
    return [
        f"--eurekapeer.tls.certificate-file={pem_paths[0]}",
        f"--eurekapeer.tls.key-file={pem_paths[1]}",
    ]
