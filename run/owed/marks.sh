# shellcheck shell=sh
# Makes the mark $MAKE, removes those in $REMOVE, and lists those of the step $STEP.
# Machines may share a home folder, so each has a folder of its own in it.
set -eu
marks=${XDG_STATE_HOME:-$HOME/.local/state}/nopy/owed/$(cat /etc/machine-id 2>/dev/null || uname -n)
if [ -n "$MAKE" ]; then
  mkdir -p "$marks"
  : >"$marks/$MAKE"
fi
for mark in $REMOVE; do rm -f "$marks/$mark"; done
for mark in "$marks/$STEP".*; do
  if [ -e "$mark" ]; then echo "${mark##*/}"; fi
done
