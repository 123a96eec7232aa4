"""A throwaway certificate authority."""

import datetime
import ipaddress
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

LOOPBACK = x509.IPAddress(ipaddress.ip_address("127.0.0.1"))


class Authority:
    def __init__(self, subject):
        self.key = ec.generate_private_key(ec.SECP256R1())
        self._name = x509.Name.from_rfc4514_string(subject if "=" in subject else f"CN={subject}")
        self.pem = self._sign(self._name, self.key, x509.BasicConstraints(True, None))

    def issue(self, stem: Path, *names, password=None):
        """Writes STEM.crt and STEM.key, and returns their paths."""
        key = ec.generate_private_key(ec.SECP256R1())
        sans = x509.SubjectAlternativeName(names or [LOOPBACK])
        paths = stem.with_suffix(".crt"), stem.with_suffix(".key")
        paths[0].write_text(self._sign(_common_name(stem.name), key, sans))
        paths[1].write_bytes(_pem(key, password))
        return paths

    def _sign(self, subject, key, extension):
        now = datetime.datetime.now(datetime.UTC)
        is_authority = isinstance(extension, x509.BasicConstraints)
        certificate = (
            x509.CertificateBuilder()
            .subject_name(subject)
            .issuer_name(self._name)
            .public_key(key.public_key())
            .serial_number(x509.random_serial_number())
            .not_valid_before(now - datetime.timedelta(hours=1))
            .not_valid_after(now + datetime.timedelta(hours=1))
            .add_extension(extension, critical=is_authority)
            .sign(self.key, hashes.SHA256())
        )
        return certificate.public_bytes(serialization.Encoding.PEM).decode()


def self_signed(subject):
    """An authority's own certificate and key as PEM, for a subject such as `CN=alice,O=admins`."""
    authority = Authority(subject)
    return authority.pem, _pem(authority.key).decode()


def _pem(key, password=None):
    encryption = (
        serialization.BestAvailableEncryption(password)
        if password
        else serialization.NoEncryption()
    )
    return key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, encryption
    )


def _common_name(name):
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
