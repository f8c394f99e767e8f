# shellcheck shell=sh
# How the shell at the far end tells that a new login is due.

nopy_stat='stat -L -c %n:%i:%s:%a:%u:%y'
$nopy_stat / >/dev/null 2>&1 || nopy_stat='cksum'

nopy_login_files() {
  $nopy_stat "$@" ~/.profile ~/.bashrc ~/.bash_profile ~/.bash_login ~/.zshenv ~/.zprofile ~/.zshrc ~/.kshrc \
    ~/.cshrc ~/.tcshrc ~/.login ~/.config/fish/config.fish ~/.config/fish/conf.d/* ~/.pam_environment \
    ~/.ssh/authorized_keys ~/.ssh/authorized_keys2 ~/.ssh/environment ~/.ssh/rc \
    /etc/environment /etc/profile /etc/profile.d/* /etc/bash.bashrc /etc/bashrc /etc/zshenv /etc/zsh/zshenv \
    /etc/csh.cshrc /etc/fish/config.fish /etc/fish/conf.d/* /etc/default/locale /etc/locale.conf \
    /etc/login.defs /etc/login.conf /etc/nologin /etc/hosts.allow /etc/hosts.deny \
    /etc/security/*.conf /etc/security/limits.d/* /etc/pam.d/sshd /etc/pam.d/common-* /etc/pam.d/*-auth \
    /etc/ssh/sshd_config /etc/ssh/sshd_config.d /etc/ssh/sshd_config.d/* /etc/ssh/sshrc /etc/ssh/authorized_keys*/* \
    /etc/ssh/ssh_host_*.pub /var/run/sshd.pid 2>/dev/null
}

# Prints what a login depends on, and fails, if that may have changed. Other accounts' entries are left out.
nopy_watch() {
  nopy_now=$(nopy_login_files /etc/passwd /etc/group ~/.ssh)
  [ "$nopy_now" != "${nopy_then-}" ] || return 0
  nopy_then=$nopy_now
  nopy_say state
  nopy_login_files
  { id "${USER-}"; grep "^${USER-}:" /etc/passwd; stat -L -c %a:%u ~/.ssh; } 2>/dev/null
  return 1
}
