// Package dials holds the settings that all of a visitor's demo tabs share.
package dials

// The report's levels of protection, weakest first, and the cache's.
const (
	None   = "none"
	Lock   = "lock"
	Marker = "marker"
	All    = "all"

	FetchOnly = "fetch"
	Whole     = "whole"
)

// Dials are what the visitor has chosen.
type Dials struct {
	Report string `json:"report"`
	Crash  bool   `json:"crash"` // the first attempt dies before its marker is written
	Cache  string `json:"cache"`
	Slow   bool   `json:"slow"`
	Paused bool   `json:"paused"`
	Days   int    `json:"days"`  // added to today's date
	Round  string `json:"round"` // changes on reset, so that old markers and keys no longer apply
}

// Safe returns the dials of a first visit.
func Safe() Dials { return Dials{Report: All, Cache: Whole} }

// Experiment names the report's setting. Each has its own marker, key and count.
func (d Dials) Experiment() string {
	if d.Crash && (d.Report == Marker || d.Report == All) {
		return d.Report + "-crash"
	}
	return d.Report
}
