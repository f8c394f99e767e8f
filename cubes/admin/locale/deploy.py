"""Set the locale and the keyboard."""

import re

from cubekit.apt import packages
from cubekit.files import Edit, appended, edit_file
from cubekit.login import become_root
from cubekit.shell import ensure, require, script, words
from cubekit.transaction import transaction
from pyinfra.context import host

KEYBOARD = "/etc/default/keyboard"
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


def with_variables(variables: dict[str, str]) -> Edit:
    """Return an edit that sets shell variables, and keeps the rest of the file."""

    def edit(text: str) -> str:
        for key, value in variables.items():
            line = f'{key}="{value}"'
            old = re.findall(rf"^{key}=(.*)", text, flags=re.MULTILINE)
            if not old:
                text = appended(text, line)
            elif old[-1].strip('"') != value:
                text = re.sub(rf"^{key}=.*", line, text, flags=re.MULTILINE)
        return text

    return edit


become_root()
locale: str = host.data.LOCALE
keyboard: dict[str, str] = {
    "MODEL": host.data.MODEL,
    "LAYOUT": host.data.LAYOUT,
    "VARIANT": host.data.VARIANT,
    "OPTIONS": host.data.OPTIONS,
}

packages(name="Install locales and layouts", names=["locales", "keyboard-configuration", "xkb-data"])
require(
    name=f"Require the locale {locale}",
    that=script(SUPPORTED, locale=locale),
    problem=f"there is no locale {locale}",
    hint="choose one from /usr/share/i18n/SUPPORTED",
)
for key, values in keyboard.items():
    section = key.lower().rstrip("s")
    for value in words(values):
        require(
            name=f"Require the keyboard {section} {value}",
            that=script(KNOWN_TO_XKB, section=section, value=value, rules=RULES),
            problem=f"there is no keyboard {section} {value}",
            hint=f"choose one from {RULES}",
        )

# Not server.locale, which fails on C.UTF-8 and on a locale that /etc/locale.gen names twice.
ensure(
    name=f"Generate {locale}",
    do=script(SUPPORTED + GENERATE, locale=locale),
    unless=script(GENERATED, locale=locale),
)
edit_file(name=f"Make {locale} the default", path="/etc/default/locale", content=with_variables({"LANG": locale}))
with transaction(
    "Prepare the console's keymap", paths=[KEYBOARD], apply="if command -v setupcon; then setupcon --save-only; fi"
):
    edit_file(
        name="Set the keyboard",
        path=KEYBOARD,
        content=with_variables({f"XKB{key}": value for key, value in keyboard.items()}),
    )
