package main

import (
	"io"
	"net"
	"testing"
)

func TestALinkCountsOnlyWhatPassedBetweenTwoReadings(t *testing.T) {
	server, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	go func() {
		peer, err := server.Accept()
		for err == nil {
			if _, err = io.ReadFull(peer, make([]byte, 500)); err == nil {
				_, err = peer.Write(make([]byte, 250))
			}
		}
	}()
	w := testWorkspace(t)
	defer w.close()
	client, err := net.DialTCP("tcp", nil, &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: w.link(server.Addr().String(), 0)})
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	exchanges := func(count int) *runner {
		before := w.traffic()
		for range count {
			_, _ = client.Write(make([]byte, 500))
			if _, err := io.ReadFull(client, make([]byte, 250)); err != nil {
				t.Fatal(err)
			}
		}
		var s sample
		s.addTraffic(before, w.traffic())
		return &runner{samples: []sample{s}}
	}
	exchanges(1)
	base, work := exchanges(2), exchanges(8)
	if got, want := work.samples[0], (sample{roundTrips: 8, sent: 4, received: 2}); got != want {
		t.Errorf("got %v, want %v", got, want)
	}
	if got := tripsBeyond("", work, base, 3, noTarget).value(); got != 2 {
		t.Errorf("%g trips for each unit, want 2", got)
	}
}
