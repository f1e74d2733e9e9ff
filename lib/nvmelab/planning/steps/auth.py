"""The key of in-band authentication. It lies in a file on each host, and is stored nowhere."""

import base64
import secrets
import zlib
from functools import cache

from nvmelab.model.plan import Settings
from nvmelab.model.step import HOST_STATE, Command
from nvmelab.planning.placement.lab import Lab

KEY_FILE = f"{HOST_STATE}/key"
KEY_NAME = "nvmelab"  # In SPDK's keyring.


@cache
def throw_away_key() -> str:
    """For our own targets, as NVMe writes a secret: its bytes and their CRC-32 in base 64."""
    key = secrets.token_bytes(32)
    return f"DHHC-1:00:{base64.b64encode(key + zlib.crc32(key).to_bytes(4, 'little')).decode()}:"


def key_commands(point: Settings, lab: Lab) -> list[Command]:
    if not point.authenticates:
        return []
    if lab.rig.external:
        return [("auth_key_from", lab.rig.external.secret_file or "")]
    return [("auth_key", throw_away_key())]
