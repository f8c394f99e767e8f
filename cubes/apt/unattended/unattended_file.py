"""Where the cube keeps its settings."""

# After the files of the package and of cloud images, since apt keeps the last value that it reads.
SETTINGS = "/etc/apt/apt.conf.d/99zz-nopy-unattended"
