"""Where the host notes the time zone that it had before the first change."""

NOTE = "/var/lib/nopy/former-timezone"
