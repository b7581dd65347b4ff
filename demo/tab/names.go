//go:build js

package main

import (
	"strings"

	"github.com/tabonce/tabonce/demo/internal/settings"
	"github.com/tabonce/tabonce/locks/jobs"
)

// visitorKey is the job that gives this browser profile its id.
const visitorKey = "visitor"

// names are the demo's lock names. Each has the user in it, since two users may
// take turns at one browser.
type names struct{ user string }

func (n names) rate() string               { return jobs.Key("cache", n.user) }
func (n names) orders() string             { return jobs.Key("orders", n.user) }
func (n names) theft() string              { return jobs.Key("theft", n.user) }
func (n names) document() string           { return jobs.Key("document", n.user) }
func (n names) clientID(tab string) string { return jobs.Key("client-id", tab) }

func (n names) report(day string, s settings.Settings) string {
	return jobs.Key("report", n.user, day, s.Experiment()+s.Round)
}

// latestReport is the key of a day's most recent report, at any level of protection.
func (n names) latestReport(day, round string) string { return jobs.Key("latest", n.user, round, day) }

// jobOf returns the job that a name belongs to, or "".
func jobOf(name string) string {
	for _, job := range []string{"cache", "report", "orders"} {
		if strings.HasPrefix(name, job) {
			return job
		}
	}
	return ""
}
