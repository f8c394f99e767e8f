package cubes

// What a run must know of the library even if it uses none of it. A test holds both lists to the manifests.
var (
	// IDs lists the cubes, in alphabetical order.
	IDs = []string{
		"admin:cockpit", "admin:hostname", "admin:locale", "admin:swap", "admin:sysctl", "admin:timezone", "app:migrate",
		"app:release", "app:roll", "app:rollback", "apt:essentials", "apt:install", "apt:repo", "apt:unattended", "armor:fail2ban",
		"armor:ssh", "armor:ufw", "backup:restic", "caddy", "caddy:drain", "caddy:proxy", "caddy:spa", "db:postgres",
		"db:postgres:database", "git:clone", "net:tailscale", "net:wifi:access-point", "net:wifi:connection", "runtime:docker",
		"runtime:nodevm", "service:autostart", "service:timer", "ssh:authorize", "ssh:keygen", "ssh:keyman", "user:add",
		"user:edit", "user:sudo",
	}
	// Secrets lists the keys that any of them calls secret, in alphabetical order.
	Secrets = []string{
		"APT_TOKEN", "AUTH_KEY", "DB_PASSWORD", "GIT_TOKEN", "PASSWORD", "REPOSITORY_ENV", "RESTIC_PASSWORD", "SECRET_ENV",
		"TIMER_ENV",
	}
)
