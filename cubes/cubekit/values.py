"""Variables that are lists or objects."""

import re
from collections.abc import Mapping

from pyinfra.api.exceptions import DeployError

from .shell import words


def items(value: str | list[str]) -> list[str]:
    """Return the distinct items of an array, or of a text that separates them by spaces or commas."""
    return list(dict.fromkeys(words(value) if isinstance(value, str) else value))


def environment_file(values: Mapping[str, str | float | bool]) -> str:
    """Return a text that systemd's EnvironmentFile= and a shell's `.` both read back exactly."""
    lines = []
    for name, value in sorted(values.items()):
        text = str(value).lower() if isinstance(value, bool) else str(value)
        if "\0" in text:
            raise DeployError(f"the environment variable {name} holds a NUL, which none can\nencode it, as in base64")
        escaped = re.sub(r'["\\$`]', r"\\\g<0>", text)
        lines.append(f'{name}="{escaped}"\n')
    return "".join(lines)
