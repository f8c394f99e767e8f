"""Hashes a password as PostgreSQL stores it (RFC 5802), so that the password itself never reaches the host."""

import hashlib
import hmac
import stringprep
import unicodedata
from base64 import b64encode

_PROHIBITED = (
    stringprep.in_table_a1,
    stringprep.in_table_c21_c22,
    stringprep.in_table_c3,
    stringprep.in_table_c4,
    stringprep.in_table_c5,
    stringprep.in_table_c6,
    stringprep.in_table_c7,
    stringprep.in_table_c8,
    stringprep.in_table_c9,
)


def _prepared(password: str) -> str:
    """Apply SASLprep (RFC 4013). Like PostgreSQL's clients, take a password that it rejects as it is."""
    spaced = (" " if stringprep.in_table_c12(letter) else letter for letter in password)
    text = "".join(letter for letter in spaced if not stringprep.in_table_b1(letter))
    if not text or any(prohibits(letter) for letter in text for prohibits in _PROHIBITED):
        return password
    right_to_left = [stringprep.in_table_d1(letter) for letter in text]
    if any(right_to_left) and (any(map(stringprep.in_table_d2, text)) or not (right_to_left[0] and right_to_left[-1])):
        return password
    return unicodedata.normalize("NFKC", text)


def verifier(password: str, salt: bytes, iterations: int) -> str:
    """Return the text that pg_authid holds for a password."""
    salted = hashlib.pbkdf2_hmac("sha256", _prepared(password).encode(), salt, iterations)
    stored_key = hashlib.sha256(hmac.digest(salted, b"Client Key", "sha256")).digest()
    server_key = hmac.digest(salted, b"Server Key", "sha256")
    salt_text, stored_text, server_text = (b64encode(part).decode() for part in (salt, stored_key, server_key))
    return f"SCRAM-SHA-256${iterations}:{salt_text}${stored_text}:{server_text}"
