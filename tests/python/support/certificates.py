"""Keys and certificates, made by the `openssl` program."""

import ssl
import subprocess
from dataclasses import dataclass
from pathlib import Path

ELLIPTIC = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256")


def openssl(*arguments):
    return subprocess.run(["openssl", *map(str, arguments)], check=True, capture_output=True).stdout


@dataclass
class Identity:
    certificate: Path
    key: Path

    @property
    def flags(self):
        return ["--tls-certificate", self.certificate, "--tls-key", self.key]

    def pkcs12(self, password, *options):
        files = ["-in", self.certificate, "-inkey", self.key]
        return openssl("pkcs12", "-export", *files, "-passout", f"pass:{password}", *options)


def make_identity(directory, name, *options, key=ELLIPTIC):
    made = Identity(directory / f"{name}.crt", directory / f"{name}.key")
    files = ["-keyout", made.key, "-out", made.certificate]
    openssl("req", "-x509", "-noenc", "-subj", f"/O=Example/CN={name}", *key, *files, *options)
    return made


class Authority:
    def __init__(self, directory, name="root", issuer=None):
        self.directory = directory
        usage = ["-addext", "keyUsage=critical,keyCertSign"]
        self.identity = make_identity(directory, name, *usage, *(issuer.signing if issuer else []))
        self.certificate = self.identity.certificate
        self.signing = ["-CA", self.certificate, "-CAkey", self.identity.key]
        self.server = self.issue(f"{name}-server")

    def issue(self, name, key=ELLIPTIC, host="127.0.0.1"):
        extensions = ["-addext", "basicConstraints=CA:false", "-addext", f"subjectAltName=IP:{host}"]
        return make_identity(self.directory, name, *self.signing, *extensions, key=key)

    def context(self, client=None):
        """For a client that trusts only this authority. Host names go unchecked, as each broker has another."""
        context = ssl.create_default_context(cafile=self.certificate)
        context.check_hostname = False
        if client is not None:
            context.load_cert_chain(client.certificate, client.key)
        return context
