package connection

import (
	"context"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"
)

// master is the place for a master connection that the user's ssh config names. The zero value is none.
type master struct {
	socket string
	// destination is the account and machine that this login wants from it.
	destination string
	// persist is the config's ControlPersist, if the config has ssh start a master and leave it open.
	persist string
}

func (s settings) master() master {
	if slices.Contains([]string{"true", "ask"}, s.get("controlmaster")) { // ssh would share none
		return master{}
	}
	m := master{socket: s.get("controlpath")}
	m.destination = strings.Join([]string{s.get("user"), s.get("hostname"), s.get("port"), s.get("proxyjump"), s.get("proxycommand")}, "\n")
	if m.socket != "" && s.get("controlmaster") == "auto" && s.get("controlpersist") != "no" {
		m.persist = s.get("controlpersist")
	}
	return m
}

// isKept reports whether nopy may start the master, and so may retire it too.
func (m master) isKept() bool { return m.persist != "" }

func (m master) isOpen() bool {
	info, err := os.Stat(m.socket)
	return err == nil && info.Mode().Type() == fs.ModeSocket
}

// claim reports whether a login may use the master. A ControlPath that gives two destinations
// of the run one socket would lead both to the first, so that socket serves no further login.
func (p *Pool) claim(m master) bool {
	destination, _ := p.masters.LoadOrStore(m.socket, m.destination)
	if destination != m.destination {
		p.avoid(m)
	}
	return destination == m.destination
}

func (p *Pool) avoid(m master) { p.masters.Store(m.socket, "") }

// retire keeps the run's later logins from sharing the user's master. A kept master is stopped, so that no later run shares it either.
func (l *login) retire() {
	if !l.master.isKept() || !l.stopMaster() {
		l.pool.avoid(l.master)
	}
}

// stopMaster has the master take no further session, and end after its last. It reports whether the socket is free.
func (l *login) stopMaster() bool {
	request := l.pool.command("ssh", "-F", os.DevNull, "-o", "ControlPath="+configPath(l.master.socket), "-O", "stop", "--", l.target.Name)
	if err := request.Start(); err != nil {
		return false
	}
	defer time.AfterFunc(stopTime, func() { _ = request.Process.Kill() }).Stop() // a master may be suspended
	return request.Wait() == nil || !l.master.isOpen()
}

// isOutdated asks a new session whether a kept master still gives the login that it gave.
func (l *login) isOutdated(ctx context.Context, loginState string) bool {
	if !l.onKeptMaster() {
		return false
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTime)
	defer cancel()
	s, err := l.open(ctx, false)
	if err != nil {
		return true
	}
	defer s.close()
	return s.loginState != loginState
}

func (l *login) onKeptMaster() bool { return l.shared && l.master.isKept() }

// firstOptions have a login's first ssh start a master, unless it is to use one that is open.
func (l *login) firstOptions() []string {
	switch {
	case l.onKeptMaster():
		return []string{"-o", "ControlMaster=auto", "-o", "ControlPersist=" + l.master.persist}
	case l.shared:
		return sharingOptions
	}
	return []string{"-o", "ControlMaster=yes", "-o", "ControlPersist=no"}
}

// sharingOptions have an ssh use the login's master, and never become one.
var sharingOptions = []string{"-o", "ControlMaster=no", "-o", "ControlPersist=no"}

// watchLink stands in for the keep-alive messages that the user's master may not send.
func (l *login) watchLink(first *shell) {
	for {
		select {
		case <-first.exited:
			return
		case <-time.After(aliveSeconds * time.Second):
		}
		// A refusal is a sign of life too, and must not become a new login.
		probe := l.ssh("-T", "-o", "ControlMaster=no", "-o", "ProxyCommand=false", "--", l.target.Name, "true")
		if probe.Start() == nil {
			timer := time.AfterFunc(aliveCount*aliveSeconds*time.Second, func() {
				l.retire()
				first.kill()
				_ = probe.Process.Kill()
			})
			_ = probe.Wait()
			timer.Stop()
		}
	}
}
