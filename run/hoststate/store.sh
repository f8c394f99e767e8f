# shellcheck shell=sh disable=SC2154,SC2034 # nopy sets $dir, and exits with $status
# Where nopy keeps its files on a host, and how it reads them.

own=${XDG_STATE_HOME:-$HOME/.local/state}/nopy
state=${dir:-$own}
# Machines may share a home folder, so each has folders of its own in it.
if [ -r /etc/machine-id ]; then read -r machine </etc/machine-id; else machine=$(uname -n); fi
record=$state/record/$machine
owed=$state/owed/$machine
status=0

# show PATTERN prints the name and first line of each file that matches.
show() { [ ! -e "$1" ] || head -n 1 /dev/null "$@" || status=1; }

# A folder that cannot be listed must not pass for an empty one.
for folder in "$state" "$state/record" "$record" "$state/owed" "$owed"; do
  if [ -d "$folder" ] && ! { [ -r "$folder" ] && [ -x "$folder" ]; }; then
    echo "$folder is not a folder that this account can read" >&2
    exit 1
  fi
done
