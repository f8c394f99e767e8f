"""The home of a removed user.

The next new user gets the same number, and would own its files. So root takes the
folder itself, and a note says whose it was.
"""

from cubekit.shell import ensure, output, script

NOTE = """
    note=/var/lib/nopy/kept-homes/$account
    home_now() { getent passwd "$account" | cut -d: -f6; }
    noted() { [ -e "$note" ] && read -r uid gid mode home <"$note"; }
"""
# A folder that is not the user's alone is no home to keep or to delete.
SEAL = """
    home=$(home_now)
    [ -d "$home" ] && [ ! -L "$home" ] || exit 0
    if [ "$(stat -c %u "$home")" = "$(id -u "$account")" ] && ! getent passwd |
        awk -F: -v me="$account" -v home="${home%/}/" '$1 != me && index($6 "/", home) == 1' | grep -q .; then
        mkdir -p "${note%/*}"
        echo "$(id -u "$account") $(id -g "$account") $(stat -c %a "$home") $home" >"$note"
        chmod 700 "$home"
        chown root: "$home"
    fi
"""
# Nobody can enter the folder, and swap a file for a link, until it changes hands last.
GIVE_BACK = """
    noted
    if [ "$home" = "$(home_now)" ] && [ -d "$home" ]; then
        chown -hR --from="$uid" "$account" "$home"
        chown -hR --from=":$gid" ":$(id -g "$account")" "$home"
        chown "$account:" "$home"
        chmod "$mode" "$home"
    fi
    rm "$note"
"""
DELETE = """
    noted
    [ "$(stat -c %u "$home" 2>/dev/null)" != 0 ] || rm -rf --one-file-system -- "$home"
    rm "$note"
"""


def about_home(user: str, commands: str) -> str:
    """Return a script that knows the user and the functions of NOTE."""
    return script(NOTE + commands, account=user)


def kept_home(user: str) -> str:
    """Return the home that a removal of this user has kept, if any."""
    return output(about_home(user, '    ! noted || echo "$home"'))


def settle_kept_home(name: str, user: str, commands: str) -> None:
    """Run commands if a home of this user has been kept."""
    ensure(name=name, do=about_home(user, commands), unless=about_home(user, "    ! noted"))
