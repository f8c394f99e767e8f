"""Set the locale and the keyboard."""

import re
import sys

from pyinfra.context import host

sys.path.append("../..")
from cubekit.apt import packages
from cubekit.files import appended, file
from cubekit.shell import Shell, ensure, require, words

locale: str = host.data.LOCALE
keyboard: dict[str, str] = {
    "MODEL": host.data.MODEL,
    "LAYOUT": host.data.LAYOUT,
    "VARIANT": host.data.VARIANT,
    "OPTIONS": host.data.OPTIONS,
}
RULES = "/usr/share/X11/xkb/rules/base.lst"
KNOWN_TO_XKB = """
    sed -n "/^! $section/,/^$/p" "$rules" | awk '{ print $1 }' | grep -qxF -e "$value"
"""
SUPPORTED = """
    entry=$(awk -v name="$locale" '$1 == name' /usr/share/i18n/SUPPORTED)
    test -n "$entry"
"""
GENERATE = """
    grep -qxF "$entry" /etc/locale.gen || printf '\\n%s\\n' "$entry" >>/etc/locale.gen
    locale-gen
"""
GENERATED = """
    test -z "$(LC_ALL=$locale locale 2>&1 >/dev/null)"
"""


def with_keyboard(text: str) -> str:
    """Set the four XKB variables, and keep the rest of the file."""
    for key, value in keyboard.items():
        line = f'XKB{key}="{value}"'
        text, count = re.subn(rf"^XKB{key}=.*", line, text, flags=re.MULTILINE)
        if not count:
            text = appended(text, line)
    return text


packages(name="Install locales and layouts", names=["locales", "keyboard-configuration", "xkb-data"])
require(
    name=f"Require the locale {locale}",
    that=Shell(SUPPORTED, locale=locale),
    problem=f"there is no locale {locale}",
    hint="choose one from /usr/share/i18n/SUPPORTED",
)
for key, values in keyboard.items():
    section = key.lower().rstrip("s")
    for value in words(values):
        require(
            name=f"Require the keyboard {section} {value}",
            that=Shell(KNOWN_TO_XKB, section=section, value=value, rules=RULES),
            problem=f"there is no keyboard {section} {value}",
            hint=f"choose one from {RULES}",
        )

ensure(
    name=f"Generate {locale}",
    do=Shell(SUPPORTED + GENERATE, locale=locale),
    unless=Shell(GENERATED, locale=locale),
)
ensure(
    name=f"Make {locale} the default",
    do=Shell('update-locale "LANG=$locale"', locale=locale),
    unless=Shell('unset LANG; . /etc/default/locale; test "$LANG" = "$locale"', locale=locale),
)
file(
    name="Set the keyboard",
    path="/etc/default/keyboard",
    content=with_keyboard,
    apply=Shell("if command -v setupcon; then setupcon --save-only; fi"),
)
