# shellcheck shell=sh
# Puts the script in $1 into a private file. The line that runs it follows. A signal is for that program, and this shell cleans up after it.
trap : HUP INT TERM
nopy_dir=$(mktemp -d) || exit
trap 'rm -rf "$nopy_dir"' EXIT
printf %s "$1" >"$nopy_dir/script" || exit
shift
