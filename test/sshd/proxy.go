package sshd

import (
	"context"
	"net"
	"sync"
	"time"
)

// Proxy is a slow or unreliable link from a port of 127.0.0.1 to a server.
type Proxy struct {
	Port int

	listener  *net.TCPListener
	target    string
	roundTrip time.Duration

	mu   sync.Mutex
	open context.Context // ends at the next Cut
	cut  context.CancelFunc
}

// Proxy starts a link to the server's first address that adds roundTrip to each
// exchange and to connecting. It does not limit bandwidth.
func (s *Server) Proxy(roundTrip time.Duration) (*Proxy, error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, err
	}
	p := &Proxy{Port: portOf(listener), listener: listener, target: s.Addr(0), roundTrip: roundTrip}
	p.open, p.cut = context.WithCancel(context.Background())
	go p.accept()
	return p, nil
}

// Cut closes the open connections. New ones are still accepted.
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cut()
	p.open, p.cut = context.WithCancel(context.Background())
}

// Stop closes the port and the open connections.
func (p *Proxy) Stop() {
	_ = p.listener.Close()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cut()
}

func (p *Proxy) accept() {
	for {
		client, err := p.listener.Accept()
		if err != nil {
			return
		}
		p.mu.Lock()
		go p.link(p.open, client)
		p.mu.Unlock()
	}
}

func (p *Proxy) link(ctx context.Context, client net.Conn) {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	context.AfterFunc(ctx, func() { _ = client.Close() })
	time.Sleep(p.roundTrip) // TCP's handshake
	server, err := new(net.Dialer).DialContext(ctx, "tcp", p.target)
	if err != nil {
		return
	}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	go func() {
		defer hangUp()
		p.relay(client, server)
	}()
	p.relay(server, client)
}

// relay holds each piece back from the time it was read, so that delays overlap as on a wire.
func (p *Proxy) relay(from, to net.Conn) {
	type piece struct {
		data []byte
		due  time.Time
	}
	inFlight := make(chan piece, 1024)
	go func() {
		defer close(inFlight)
		buffer := make([]byte, 64<<10)
		for {
			n, err := from.Read(buffer)
			if err != nil {
				return
			}
			inFlight <- piece{append([]byte(nil), buffer[:n]...), time.Now().Add(p.roundTrip / 2)}
		}
	}()
	for next := range inFlight {
		time.Sleep(time.Until(next.due))
		_, _ = to.Write(next.data) // the other direction notices a closed end
	}
}
