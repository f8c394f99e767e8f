# shellcheck shell=sh disable=SC2154 # shipping.py sets $home, $folder, $upload and $checksum
#
# The host's side of shipping.py.

export LC_ALL=C

# The base is the release that was shipped last, or else the active one. A new host has none.
base=$home/next/release
[ -d "$base" ] || base=$home/active/release

# reusable MODE prints the paths of the base's files with that mode.
# It leaves out all that the application could change while it is copied.
reusable() { find . -xdev \( ! -user root -o -perm /022 \) -prune -o -type f -perm "$1" -print0; }

digests() { xargs -0r sha256sum -z; }
checksum() { find . -type f -print0 | sort -z | digests | sha256sum | cut -d ' ' -f 1; }

# The files themselves are read, since somebody may have changed them.
list_base() {
  if cd "$base" 2>/dev/null; then
    for mode in 644 755; do reusable $mode | digests | sed -z "s/^/$mode /"; done
  fi | gzip -1 | base64 -w 0
}

# The archive holds `release` with all that is sent, `dropped` with the files of the base that do not stay
# as they are, and `copied` with a mode, a source and a target for each file that the base has elsewhere.
#
# Files are copied, as a change to a hard link would reach earlier releases. They are
# dated now, so that no cache takes them for those of the release before.
unpack() {
  tar -xzf "$upload" --touch --no-same-owner
  [ -d "$base" ] || return 0
  ln -s "$base" base
  sort -z -o dropped dropped
  (cd base && reusable 644 && reusable 755) | sort -z | comm -z -23 - dropped >kept
  tar -c -C base --hard-dereference --no-recursion --null -T kept | tar -x -C release --touch --no-same-owner
  xargs -0r -n 3 install -DT -m <copied
}

# A release gets its name only once it is whole and on the disk.
assemble() {
  work=$home/releases/.unpacked
  trap 'rm -rf "$work" "$upload"' EXIT
  rm -rf "$work"
  mkdir -m 700 "$work"
  cd "$work" || exit
  mkdir release
  unpack
  if [ "$(cd release && checksum)" != "$checksum" ]; then
    echo "the new release differs from SOURCE; $base may have changed while files were copied from it" >&2
    echo "deploy again" >&2
    exit 1
  fi
  sync -f .
  mv -T release "$folder"
}
