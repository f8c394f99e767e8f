package main

import (
	"fmt"
	"time"

	"nopy/test/sshd"
)

// link returns a port of 127.0.0.1 that leads to address with a delay.
// What passes it while a command runs is part of that command's sample.
func (w *workspace) link(address string, roundTrip time.Duration) (port int) {
	proxy, err := sshd.NewProxy(address, roundTrip)
	w.note(err)
	if err != nil {
		return 0
	}
	w.links = append(w.links, proxy)
	w.closers = append(w.closers, proxy.Stop)
	return proxy.Port
}

// traffic is what has passed the row's links so far.
func (w *workspace) traffic() sample {
	var total sample
	for _, link := range w.links {
		bytesSent, bytesReceived := link.Bytes()
		total[roundTrips] += float64(link.RoundTrips())
		total[sent] += float64(bytesSent) / 1000
		total[received] += float64(bytesReceived) / 1000
	}
	return total
}

func (s *sample) addTraffic(before, after sample) {
	for _, m := range []metric{roundTrips, sent, received} {
		s[m] += after[m] - before[m]
	}
}

// tripsBeyond bounds the round trips that r takes more than base, for each of its units of work.
// A base that does next to nothing on the host takes the login, the lock and the log out of the count.
func tripsBeyond(what string, r, base *runner, units int, bound float64) target {
	return atMost("round trips "+what, "", bound, func() float64 {
		return (r.median(roundTrips) - base.median(roundTrips)) / float64(units)
	})
}

// sends bounds the kB that r sends.
func sends(r *runner, bound float64) target {
	return atMost("sent by "+r.name, " kB", bound, func() float64 { return r.median(sent) })
}

// trafficLines has the cells of a line for each command that used a link.
func trafficLines(outcomes []outcome) [][]string {
	var lines [][]string
	for _, o := range outcomes {
		for _, r := range o.runners {
			if r.median(sent) > 0 {
				lines = append(lines, []string{
					"`" + o.name + "`", r.name, fmt.Sprintf("%.0f", r.median(roundTrips)),
					fmt.Sprintf("%.0f kB", r.median(sent)), fmt.Sprintf("%.0f kB", r.median(received)),
				})
			}
		}
	}
	return lines
}
