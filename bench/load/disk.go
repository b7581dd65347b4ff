//go:build unix

package main

import (
	"context"
	"os"
)

// delaySyncs goes before a command, and makes each of its syncs take longer. With -D
// the command keeps its process id, and with --seccomp-bpf no other call is stopped.
func delaySyncs(delay string) []string {
	return []string{
		"strace", "-D", "-f", "--seccomp-bpf", "-o", os.DevNull,
		"-e", "trace=fsync,fdatasync", "-e", "inject=fsync,fdatasync:delay_exit=" + delay,
	}
}

var diskLoads = []load{
	{name: "cycles of one client", clients: 1},
	{name: "hand-offs", clients: 8, together: true, contended: true},
	{name: "cycles", clients: 64},
}

// compareDisks measures clients with lifelines on this machine's disk and on a slow
// one, and on the slow one also timed leases and etcd.
func compareDisks(ctx context.Context, r *rig) (series, error) {
	r.wrapper = delaySyncs("1us") // so that both arbiters pay for being traced
	fast, err := r.startArbiter(ctx)
	if err != nil {
		return nil, err
	}
	r.wrapper = delaySyncs("5ms")
	slow, err := r.startArbiter(ctx)
	if err != nil {
		return nil, err
	}
	peer, err := r.startEtcd(ctx)
	if err != nil {
		return nil, err
	}
	return compare(ctx, diskLoads, map[string]dialer{
		"fast": r.arbiterDialer(fast, loneBrowser{}), "slow": r.arbiterDialer(slow, loneBrowser{}),
		"timed": r.arbiterDialer(slow, nil), "etcd": r.etcdDialer(peer),
	})
}
