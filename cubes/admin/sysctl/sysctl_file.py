"""The cube's file of kernel parameters, which also notes the value that each had before."""

import re
from contextlib import AbstractContextManager

from cubekit.kernel import FILE
from cubekit.login import Login
from cubekit.shell import output, script
from cubekit.transaction import transaction

Settings = dict[str, str]

# Each reads lines of NAME=VALUE.
FUNCTIONS = """
    live() { sysctl -n "$1" | tr -s '\\t ' ' '; }
    note() { while IFS== read -r key _; do [ -z "$key" ] || printf '%s=%s\\n' "$key" "$(live "$key")"; done; }
    holds() { while IFS== read -r key value; do [ -z "$key" ] || [ "$(live "$key")" = "$value" ] || return 1; done; }
    write() {
        while IFS== read -r key value; do
            [ -n "$key" ] && [ "$(live "$key")" != "$value" ] || continue
            printf '%s = %s\\n' "$key" "$value" | sysctl -q -p - || true
            [ "$(live "$key")" != "$value" ] || continue
            printf 'the kernel does not take "%s" for %s, which is "%s"\\n' "$value" "$key" "$(live "$key")"
            echo 'give a value that it allows, spelled as it prints it'
            return 1
        done
    }
    wanted() { printf '%s\\n' "$settings"; }
"""
UNDO = """
    tac "$record/before" | while read -r setting; do printf '%s\\n' "$setting" | write || true; done
"""


def parse(text: str) -> Settings:
    """Return the settings in SETTINGS, with values spaced as `live` prints them."""
    pairs = [part.partition("=") for part in re.split(r"[\s,]+(?=[a-z]\w*\.[\w./-]+ *=)", text.strip()) if part]
    return {key.strip(): " ".join(value.split()) for key, _, value in pairs}


def exists(key: str) -> str:
    """Return a probe for a parameter, whose path has dots and slashes the other way round."""
    return script('test -f "/proc/sys/$(echo "$key" | tr ./ /.)"', key=key)


def _about(settings: Settings, commands: str) -> str:
    return script(FUNCTIONS + commands, settings="\n".join(map("=".join, settings.items())))


def live_values(settings: Settings) -> Settings:
    """Return the values that the kernel has now for these names."""
    lines = output(_about(settings, "    wanted | note 2>/dev/null")).splitlines()
    return {key: value for key, _, value in (line.partition("=") for line in lines)}


def read_file() -> tuple[Settings, Settings]:
    """Return the settings in the file, and the values from before the cube set them."""
    text = output(script('[ ! -e "$file" ] || cat "$file"', file=FILE))
    return dict(re.findall(r"(?m)^([^#\s]+) = (.*)", text)), dict(re.findall(r'(?m)^# (\S+) was "(.*)"$', text))


def file_text(settings: Settings, former: Settings) -> str:
    """Return the text that `read_file` reads."""
    lines = ["# Written by the cube admin:sysctl."]
    for key, value in settings.items():
        if key in former:
            lines.append(f'# {key} was "{former[key]}"')
        lines.append(f"{key} = {value}")
    return "\n".join(lines) + "\n"


def applying(settings: Settings, login: Login) -> AbstractContextManager[None]:
    """Return a transaction that gives the kernel these values, unless they bar a fresh login."""
    return transaction(
        f"Set {', '.join(settings) or 'nothing'} in the kernel",
        paths=[FILE],
        save=_about(settings, '    wanted | note >"$record/before"'),
        apply=_about(settings, "    wanted | write"),
        applied=_about(settings, "    wanted | holds"),
        undo=_about({}, UNDO),
        keep_login=login,
        hint="find out which of SETTINGS cuts the network off",
        _timeout=120,  # A connection that this has cut never answers.
    )
