"""What comes from Docker's repository."""

KEY_PATH = "/etc/apt/keyrings/docker.asc"
PACKAGES = ["docker-ce", "docker-ce-cli", "containerd.io", "docker-buildx-plugin", "docker-compose-plugin"]
