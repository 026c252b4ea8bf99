"""Self-signed TLS certificates for servers on loopback."""

import datetime
import ipaddress
import shutil
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from harness.endpoint import HOST

PEM = serialization.Encoding.PEM


def write_certificate(
    folder: Path, name: str = "tls", *, days_old: int = 1, days_left: int = 90
) -> dict[str, str]:
    """Write NAME.crt and NAME.key for the folder's owner. Returns settings that name them."""
    key = ec.generate_private_key(ec.SECP256R1())
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
    address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(HOST))])
    now = datetime.datetime.now(datetime.UTC)
    certificate = (
        x509.CertificateBuilder(subject, subject, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - datetime.timedelta(days_old))
        .not_valid_after(now + datetime.timedelta(days_left))
        .add_extension(address, critical=False)
        .add_extension(x509.BasicConstraints(ca=True, path_length=None), critical=True)
        .sign(key, hashes.SHA256())
    )
    private = key.private_bytes(
        PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    for suffix, text in [("crt", certificate.public_bytes(PEM)), ("key", private)]:
        path = folder / f"{name}.{suffix}"
        path.write_bytes(text)
        path.chmod(0o600 if suffix == "key" else 0o644)
        shutil.chown(path, folder.owner())
    return {"dynamo.http_tls_certificate": f"{name}.crt", "dynamo.http_tls_key": f"{name}.key"}
