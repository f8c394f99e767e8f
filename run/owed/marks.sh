# shellcheck shell=sh
# Makes the marks in $MAKE, removes those in $REMOVE, and lists those of the step $STEP.
# Machines may share a home folder, so each has a folder of its own in it.
set -eu
marks=${XDG_STATE_HOME:-$HOME/.local/state}/nopy/owed/$(cat /etc/machine-id 2>/dev/null || uname -n)
[ -z "$MAKE" ] || mkdir -p "$marks"
for mark in $MAKE; do : >"$marks/$mark"; done
for mark in $REMOVE; do rm -f "$marks/$mark"; done
for mark in "$marks/$STEP".*; do
  if [ -e "$mark" ]; then echo "${mark##*/}"; fi
done
