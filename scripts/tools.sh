# shellcheck shell=bash
# Sourced by the other scripts: moves to the checkout's root and offers ways to install tools into .tools/.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit
tools=$PWD/.tools
mkdir -p "$tools/bin"
export PATH=$tools/bin:$PATH:/usr/sbin

say() { printf '%s\n' "$*" >&2; }
have() { command -v "$1" >/dev/null; }

# once DIR COMMAND... runs COMMAND to fill DIR, unless the same command has already done so.
once() {
  local dir=$1
  shift
  [[ -f $dir/.installed && $(<"$dir/.installed") == "$dir $*" ]] && return
  say "setting up ${dir#"$PWD"/}"
  rm -rf "$dir"
  "$@"
  printf '%s\n' "$dir $*" >"$dir/.installed"
}

# expose NAME PROGRAM... puts programs of .tools/NAME on PATH.
expose() {
  local name=$1 program
  shift
  for program; do
    [[ $tools/bin/$program -ef $tools/$name/bin/$program ]] || ln -sf "../$name/bin/$program" "$tools/bin/$program"
  done
}

as_root() {
  if ((EUID == 0)); then "$@"; else sudo -n "$@"; fi
}

can_apt() { have apt-get && as_root true 2>/dev/null; }

apt_install() {
  say "installing with apt-get: $*"
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "$@" >/dev/null
}

# system_programs PROGRAM[:PACKAGE]... installs the missing ones, or names them where it may not.
system_programs() {
  local entry missing=()
  for entry; do
    have "${entry%:*}" || missing+=("${entry#*:}")
  done
  ((${#missing[@]})) || return 0
  if ! can_apt; then
    say "cannot install ${missing[*]} without apt-get and root; tests that need them are skipped"
    return
  fi
  apt_install "${missing[@]}"
  # Debian starts the server it installs. The tests run their own, on loopback.
  if [[ ${missing[*]} == *openssh-server* && -d /run/systemd/system ]]; then
    as_root systemctl disable --now ssh.socket ssh.service
  fi
}

make_venv() {
  local dir=$1
  shift
  if ! python3 -c 'import ensurepip' 2>/dev/null && can_apt; then apt_install python3-venv; fi
  python3 -m venv "$dir"
  "$dir/bin/pip" install --quiet --disable-pip-version-check "$@"
}

# python_tool NAME REQUIREMENT... gives the requirements a virtual environment of their own.
python_tool() {
  local name=$1
  shift
  once "$tools/$name" make_venv "$tools/$name" "$@"
}

# pinned_pyinfra prints the pins that hold for every Python, one a word.
pinned_pyinfra() { grep -v '[#;]' run/pyinfra/requirements.txt; }

# This release imports pkg_resources, which newer setuptools lacks, and paramiko's DSA keys, which 4.0 dropped.
oldest_pyinfra() {
  python_tool oldest-pyinfra pyinfra==3.1.1 'setuptools<80' 'paramiko<4'
  export NOPY_TEST_OLDEST_PYINFRA=$tools/oldest-pyinfra/bin/pyinfra
}

# conda_tool NAME VERSION [PROGRAM] installs conda-forge's build. PROGRAM is needed where it is not called NAME.
conda_tool() {
  once "$tools/$1" micromamba create --quiet --yes --prefix "$tools/$1" --channel conda-forge "$1=$2"
  expose "$1" "${3-$1}"
}

# use_ssh_client VERSION puts conda-forge's ssh first on PATH, without the server and the other programs that come with it.
use_ssh_client() {
  if ! have micromamba; then
    say "OpenSSH $1 comes from conda-forge, and there is no micromamba on PATH"$'\n'"install it, or leave out --ssh to test the ssh on PATH"
    exit 1
  fi
  local dir=$tools/openssh-$1
  once "$dir" micromamba create --quiet --yes --prefix "$dir" --channel conda-forge "openssh=$1"
  mkdir -p "$dir/client"
  ln -sf ../bin/ssh "$dir/client/ssh"
  PATH=$dir/client:$PATH
  ssh -V
}

# go_tool NAME VERSION PACKAGE prefers a ready build, since compiling these takes minutes.
go_tool() {
  if have micromamba; then
    conda_tool "$1" "$2"
  else
    once "$tools/$1" env GOBIN="$tools/$1/bin" go install "$3@v$2"
    expose "$1" "$1"
  fi
}

# sudo_rs VERSION builds that release, and adds it to those that the tests run.
sudo_rs() {
  once "$tools/sudo-rs-$1" build_sudo_rs "$tools/sudo-rs-$1" "$1"
  export NOPY_TEST_SUDO_RS=${NOPY_TEST_SUDO_RS:+$NOPY_TEST_SUDO_RS:}$tools/sudo-rs-$1/bin/sudo
}

build_sudo_rs() {
  # The link is all that it needs of PAM's development package.
  mkdir -p "$1/lib"
  ln -s "$(cc -print-file-name=libpam.so.0)" "$1/lib/libpam.so"
  LIBRARY_PATH=$1/lib cargo install --quiet --locked --debug --root "$1" --bin sudo "sudo-rs@$2"
}

node_packages() {
  # The checksum is part of the command so that a changed lock file installs again.
  once "$PWD/node_modules" env LOCK="$(cksum <package-lock.json)" npm ci --no-audit --no-fund --loglevel=error
}
