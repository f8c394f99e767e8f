"""Where the cube keeps its jail."""

JAIL = "/etc/fail2ban/jail.d/nopy-sshd.local"
