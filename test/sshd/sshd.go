// Package sshd runs a real OpenSSH server on loopback, for tests and benchmarks.
// Its keys, configuration, log and home folder all live in a folder of the
// caller's. Commands sent to it run on this machine, so keep them to that folder.
package sshd

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	program    = "/usr/sbin/sshd"
	sftpServer = "/usr/lib/openssh/sftp-server"
	// One sshd refuses to listen on more addresses than this.
	addressesPerProcess = 16
)

// ErrUnavailable wraps the errors that mean this machine lacks a program or a privilege.
var ErrUnavailable = errors.New("cannot run sshd here")

var errPortTaken = errors.New("the port was taken")

// Options vary a server. The zero value gives key logins as the current user on 127.0.0.1.
type Options struct {
	// Addresses is how many to listen on, counting from 127.0.0.1.
	Addresses int
	// Config holds sshd_config lines, which outrank the defaults.
	Config []string
	// AuthorizedKey is a public key to accept besides the server's own client key.
	AuthorizedKey string
	// Account, if set, logs in instead of the current user. It needs root.
	Account *Account
	NoSFTP  bool
}

// Server is a running OpenSSH server.
type Server struct {
	Addresses []string
	Port      int
	User      string
	// KeyFile is a private key that the server accepts.
	KeyFile string
	LogFile string
	// Home is the folder in which sessions start. They know it as RemoteHome,
	// which is another path only for an Account.
	Home, RemoteHome string

	dir       string
	hostKey   string
	processes []*process
}

// Start returns once a server that keeps its files in dir is listening on a free port.
func Start(dir string, options Options) (*Server, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if err := need(program, sftpServer, "ssh-keygen"); err != nil {
		return nil, err
	}
	s := &Server{dir: dir, KeyFile: filepath.Join(dir, "client_key"), LogFile: filepath.Join(dir, "sshd.log"), Home: filepath.Join(dir, "home")}
	for n := 1; n <= max(options.Addresses, 1); n++ {
		s.Addresses = append(s.Addresses, fmt.Sprintf("127.0.%d.%d", n/256, n%256))
	}
	if err := s.createKeysAndHome(options.AuthorizedKey); err != nil {
		return nil, err
	}
	var launcher []string
	if options.Account != nil {
		launcher, err = s.useAccount(*options.Account)
	} else {
		err = s.useCurrentUser()
	}
	if err != nil {
		return nil, err
	}
	for range 5 {
		if err = s.listen(launcher, options); err == nil {
			return s, nil
		}
		s.Stop()
		if !errors.Is(err, errPortTaken) {
			break
		}
	}
	return nil, fmt.Errorf("sshd did not start: %w\n%s", err, s.Log())
}

// Host returns user@address:port for the n-th address, counting from 0.
func (s *Server) Host(n int) string { return s.User + "@" + s.Addr(n) }

// Addr returns address:port for the n-th address, counting from 0.
func (s *Server) Addr(n int) string { return net.JoinHostPort(s.Addresses[n], strconv.Itoa(s.Port)) }

// KnownHosts returns the known_hosts lines that trust the server at a port: its own, or a Proxy's.
func (s *Server) KnownHosts(port int) string {
	var lines strings.Builder
	for _, address := range s.Addresses {
		fmt.Fprintf(&lines, "[%s]:%d %s\n", address, port, s.hostKey)
	}
	return lines.String()
}

// Log returns what the server has logged so far.
func (s *Server) Log() string {
	log, _ := os.ReadFile(s.LogFile)
	return string(log)
}

// Logins counts the logins accepted so far.
func (s *Server) Logins() int { return strings.Count(s.Log(), "\nAccepted ") }

// Stop ends the listeners. Sessions that are open last until their clients leave.
func (s *Server) Stop() {
	for _, p := range s.processes {
		p.stop()
	}
	s.processes = nil
}

func need(programs ...string) error {
	for _, name := range programs {
		if _, err := exec.LookPath(name); err != nil {
			return fmt.Errorf("%w: %w", ErrUnavailable, err)
		}
	}
	return nil
}

func (s *Server) createKeysAndHome(extraKey string) error {
	if err := os.MkdirAll(filepath.Join(s.Home, ".ssh"), 0o755); err != nil {
		return err
	}
	clientKey, err := GenerateKey(s.KeyFile, "")
	if err != nil {
		return err
	}
	if s.hostKey, err = GenerateKey(filepath.Join(s.dir, "host_key"), ""); err != nil {
		return err
	}
	return errors.Join(
		os.WriteFile(filepath.Join(s.Home, ".ssh", "authorized_keys"), []byte(clientKey+"\n"+extraKey+"\n"), 0o644),
		// sshd starts a session in the user's real home, whatever HOME says.
		os.WriteFile(filepath.Join(s.Home, ".bashrc"), []byte("cd\n"), 0o644),
		os.WriteFile(filepath.Join(s.Home, ".zshenv"), []byte("cd\n"), 0o644),
	)
}

// GenerateKey writes a new private key to file and returns its public half.
func GenerateKey(file, passphrase string) (string, error) {
	if out, err := exec.Command("ssh-keygen", "-q", "-t", "ed25519", "-C", "", "-N", passphrase, "-f", file).CombinedOutput(); err != nil {
		return "", fmt.Errorf("ssh-keygen: %w: %s", err, out)
	}
	public, err := os.ReadFile(file + ".pub")
	return strings.TrimSpace(string(public)), err
}

func (s *Server) useCurrentUser() error {
	current, err := user.Current()
	if err != nil {
		return err
	}
	s.User, s.RemoteHome = current.Username, s.Home
	if os.Geteuid() == 0 {
		// As root, sshd insists on this empty folder, which its service would create.
		return os.MkdirAll("/run/sshd", 0o755)
	}
	return nil
}

func (s *Server) listen(launcher []string, options Options) error {
	probe, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return err
	}
	s.Port = portOf(probe)
	configFile := filepath.Join(s.dir, "sshd_config")
	err = errors.Join(probe.Close(), os.WriteFile(configFile, []byte(s.config(options)), 0o600), os.WriteFile(s.LogFile, nil, 0o600))
	if err != nil {
		return err
	}
	for addresses := range slices.Chunk(s.Addresses, addressesPerProcess) {
		args := append(slices.Clone(launcher), program, "-D", "-e", "-f", configFile, "-p", strconv.Itoa(s.Port))
		for _, address := range addresses {
			args = append(args, "-o", "ListenAddress="+address)
		}
		p, err := startProcess(args, s.LogFile)
		if err != nil {
			return err
		}
		s.processes = append(s.processes, p)
	}
	return s.awaitListening()
}

func (s *Server) config(options Options) string {
	passwords := "no"
	if options.Account != nil {
		passwords = "yes"
	}
	// The first line to set a keyword wins, but Match blocks have to come last.
	firstBlock := slices.IndexFunc(options.Config, func(line string) bool { return strings.HasPrefix(line, "Match ") })
	if firstBlock < 0 {
		firstBlock = len(options.Config)
	}
	defaults := []string{
		fmt.Sprintf("HostKey %q", filepath.Join(s.dir, "host_key")),
		fmt.Sprintf("AuthorizedKeysFile %q", filepath.Join(s.RemoteHome, ".ssh", "authorized_keys")),
		// Another HOME keeps the user's own shell start-up files out of every session.
		fmt.Sprintf("SetEnv %q", "HOME="+s.RemoteHome),
		"AllowUsers " + s.User,
		"PasswordAuthentication " + passwords,
		"KbdInteractiveAuthentication no",
		"PermitUserRC no",
		"PidFile none",
		"StrictModes no",
		"UsePAM no",
		"MaxStartups 500",
	}
	if !options.NoSFTP {
		defaults = append(defaults, "Subsystem sftp "+sftpServer)
	}
	return strings.Join(slices.Concat(options.Config[:firstBlock], defaults, options.Config[firstBlock:]), "\n") + "\n"
}

func (s *Server) awaitListening() error {
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		exited := slices.ContainsFunc(s.processes, (*process).exited)
		switch log := s.Log(); {
		case strings.Contains(log, "Address already in use"):
			return errPortTaken
		case exited:
			return errors.New("it exited")
		case strings.Count(log, "Server listening on") >= len(s.Addresses):
			return nil
		}
	}
	return errors.New("it is not listening after 30 s")
}

func portOf(listener *net.TCPListener) int {
	address, _ := listener.Addr().(*net.TCPAddr)
	return address.Port
}
