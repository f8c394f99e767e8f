package sshd

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// Proxy is a slow or unreliable link from a port of 127.0.0.1 to a server.
type Proxy struct {
	Port int

	listener  *net.TCPListener
	target    string
	roundTrip time.Duration

	frozen                atomic.Bool
	trips, sent, received atomic.Int64
	// answered is true when the server spoke last.
	answered atomic.Bool

	mu   sync.Mutex
	open context.Context // ends at the next Cut
	cut  context.CancelFunc
}

// Proxy starts a link to the server's first address that adds roundTrip to each
// exchange and to connecting. It does not limit bandwidth.
func (s *Server) Proxy(roundTrip time.Duration) (*Proxy, error) {
	return NewProxy(s.Addr(0), roundTrip)
}

// NewProxy starts such a link to any address.
func NewProxy(target string, roundTrip time.Duration) (*Proxy, error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, err
	}
	p := &Proxy{Port: portOf(listener), listener: listener, target: target, roundTrip: roundTrip}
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

// Freeze drops all data from now on, and closes nothing.
func (p *Proxy) Freeze() { p.frozen.Store(true) }

// RoundTrips counts how often the client has spoken after the server.
func (p *Proxy) RoundTrips() int { return int(p.trips.Load()) }

// Bytes counts what clients have sent and received, with ssh's own overhead.
func (p *Proxy) Bytes() (sent, received int) { return int(p.sent.Load()), int(p.received.Load()) }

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
		p.relay(client, server, false)
	}()
	p.relay(server, client, true)
}

// relay holds each piece back from the time it was read, so that delays overlap as on a wire.
func (p *Proxy) relay(from, to net.Conn, fromServer bool) {
	type piece struct {
		data []byte
		due  time.Time
	}
	carried := &p.sent
	if fromServer {
		carried = &p.received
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
			carried.Add(int64(n))
			if p.answered.Swap(fromServer) && !fromServer {
				p.trips.Add(1)
			}
			if p.frozen.Load() {
				continue
			}
			inFlight <- piece{append([]byte(nil), buffer[:n]...), time.Now().Add(p.roundTrip / 2)}
		}
	}()
	for next := range inFlight {
		time.Sleep(time.Until(next.due))
		_, _ = to.Write(next.data) // the other direction notices a closed end
	}
}
