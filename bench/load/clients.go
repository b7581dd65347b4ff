//go:build unix

package main

import (
	"context"
	"fmt"

	etcd "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/client/v3/concurrency"

	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/remote"
)

// A locker is one client on its own connection. It runs held inside the named
// lock, and returns once the server has confirmed the release.
type locker func(ctx context.Context, name string, held func()) error

// A dialer connects a client. Those of one group contend for names.
type dialer func(group string) (locker, error)

// openTab opens a client in the named scope. With a nil browser its lease is timed.
func (r *rig) openTab(arbiter server, scope string, browser remote.Browser) *locks.Manager {
	client := remote.New(remote.Config{
		Transport: remote.WebSocket{URL: "ws://" + arbiter.address + "/tabonce/ws", Scope: "the secret of browser " + scope},
		Browser:   browser,
	})
	r.onClose(client.Close)
	return locks.New(client)
}

func lockerOf(tab *locks.Manager) locker {
	return func(ctx context.Context, name string, held func()) error {
		return tab.Request(ctx, name, locks.Options{}, func(context.Context, locks.Lock) error {
			held()
			return nil
		})
	}
}

func (r *rig) arbiterDialer(arbiter server, browser remote.Browser) dialer {
	return func(group string) (locker, error) {
		// Clients with and without lifelines get different scopes, or all would wait for the disk.
		return lockerOf(r.openTab(arbiter, fmt.Sprint(group, browser == nil), browser)), nil
	}
}

func (r *rig) etcdDialer(s server) dialer {
	return func(group string) (locker, error) {
		client, err := etcd.New(etcd.Config{Endpoints: []string{s.address}})
		if err != nil {
			return nil, err
		}
		r.onClose(func() { _ = client.Close() })
		session, err := concurrency.NewSession(client)
		return func(ctx context.Context, name string, held func()) error {
			mutex := concurrency.NewMutex(session, group+"/"+name)
			if err := mutex.Lock(ctx); err != nil {
				return err
			}
			held()
			return mutex.Unlock(ctx)
		}, err
	}
}
