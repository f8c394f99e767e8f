// Package connection runs commands and moves files on a host: over the system's
// OpenSSH client, or on this machine.
//
//	c := pool.SSH(step.Host, connection.TargetOf(step.Host, auth, password)) // or pool.Local(step.Host)
//	status, err := c.Run(ctx, connection.Command{Script: `systemctl restart "$UNIT"`, Env: values, As: connection.Become{Sudo: true}})
//	err = c.Refresh(ctx) // after each step
//	pool.Leave(step.Host)
//
// A login is one ssh process, whose one session is a POSIX shell that reads
// commands (shell.sh). So a command costs one round trip, several can share it,
// and the host needs no SFTP, no Python and no second session.
package connection

import (
	"context"
	"sync"

	"nopy/model/host"
)

// Pool holds the connections of a run. Set its fields before its first use.
type Pool struct {
	// Dir and Env are what ssh and local commands start with.
	Dir string
	Env []string
	// Ask answers a question from the environment or the terminal.
	Ask func(ctx context.Context, question Question) (string, error)
	// Notify tells the user of a new host key, a wait or a security key to touch.
	Notify func(message string)
	// OneCommand promises that each host runs only one command, so that a login can skip most of its setup.
	OneCommand bool

	mutex sync.Mutex
	// hosts holds several connections for a host that is an inventory.
	hosts map[string]map[Target]*Connection
	// locks holds, by its owner, the lock that a connection must have.
	locks sync.Map
	// sharedSettings holds a func() settings for each target, less its name, user and port.
	sharedSettings sync.Map
	// masters maps the socket of each of the user's masters to its destination, or to "" once it must not be used.
	masters sync.Map
}

// RequireLock has every connection of these hosts take the lock before its next command, and keep it until the pool is closed.
func (p *Pool) RequireLock(lock *Lock, owners []host.Host) {
	for _, owner := range owners {
		p.locks.Store(owner.Spec, lock)
	}
}

// RequiresLock reports whether the host's connections must have a lock.
func (p *Pool) RequiresLock(owner host.Host) bool { return p.lockOf(owner.Spec) != nil }

// ReleaseLocks undoes RequireLock, and closes those connections.
func (p *Pool) ReleaseLocks() {
	p.close(func(spec string) bool { return p.lockOf(spec) != nil })
	p.locks.Clear()
}

func (p *Pool) lockOf(spec string) *Lock {
	stored, _ := p.locks.Load(spec)
	lock, _ := stored.(*Lock)
	return lock
}

// Question asks for a text that must not be shown.
type Question struct {
	Kind Kind
	// Subject is the key's file for a Passphrase, and otherwise the prompt's own words.
	Subject string
}

// Kind tells where a question's answer may come from, and whether it serves again.
type Kind int

// The kinds of question.
const (
	// OneTime may have another answer each time.
	OneTime Kind = iota
	SudoPassword
	Passphrase
	// JumpPassword is the password of a host on the way.
	JumpPassword
)

// SSH returns the connection to a target, which logs in when it is first used and lasts until its owner is left.
func (p *Pool) SSH(owner host.Host, target Target) *Connection {
	return p.connection(owner, target, func(ctx context.Context) (transport, *shell, error) { return p.logIn(ctx, target) })
}

// Local returns the connection to this machine.
func (p *Pool) Local(owner host.Host) *Connection {
	return p.connection(owner, Target{}, func(ctx context.Context) (transport, *shell, error) {
		here := localTransport{p}
		s, err := here.open(ctx, false)
		return here, s, err
	})
}

func (p *Pool) connection(owner host.Host, target Target, dial dialer) *Connection {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.hosts == nil {
		p.hosts = map[string]map[Target]*Connection{}
	}
	if p.hosts[owner.Spec] == nil {
		p.hosts[owner.Spec] = map[Target]*Connection{}
	}
	owned, retries := p.hosts[owner.Spec], target.Retries
	target.Retries = Retries{} // they do not make it another login
	if owned[target] == nil {
		owned[target] = &Connection{pool: p, name: target.Name, dial: dial, lock: func() *Lock { return p.lockOf(owner.Spec) }}
	}
	owned[target].retries.Store(&retries)
	return owned[target]
}

// Leave closes a host's connections, unless they hold a lock.
func (p *Pool) Leave(owner host.Host) {
	p.close(func(spec string) bool { return spec == owner.Spec && p.lockOf(spec) == nil })
}

// Close closes every connection.
func (p *Pool) Close() { p.close(func(string) bool { return true }) }

func (p *Pool) close(chosen func(spec string) bool) {
	var closing sync.WaitGroup
	defer closing.Wait()
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for spec, owned := range p.hosts {
		if chosen(spec) {
			for _, c := range owned {
				closing.Go(c.close)
			}
			delete(p.hosts, spec)
		}
	}
}
