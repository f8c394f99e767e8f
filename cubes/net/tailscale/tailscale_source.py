"""Where the key of Tailscale's repository is kept."""

KEY_PATH = "/usr/share/keyrings/tailscale-archive-keyring.gpg"
