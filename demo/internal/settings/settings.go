// Package settings holds the choices that all of a visitor's demo tabs share.
package settings

// The report's levels of protection, weakest first, and the cache's.
const (
	None   = "none"
	Lock   = "lock"
	Marker = "marker"
	All    = "all"

	FetchOnly = "fetch"
	Whole     = "whole"
)

// Settings are what the visitor has chosen.
type Settings struct {
	Report string `json:"report"`
	Crash  bool   `json:"crash"` // the first attempt dies before its marker is written
	Cache  string `json:"cache"`
	Slow   bool   `json:"slow"`
	Paused bool   `json:"paused"`
	Days   int    `json:"days"`  // added to today's date
	Round  string `json:"round"` // changes on reset, so that old markers and keys no longer apply
}

// Default returns the settings of a first visit.
func Default() Settings { return Settings{Report: All, Cache: Whole} }

// HasMarker reports whether the report's level remembers that it is done.
func (s Settings) HasMarker() bool { return s.Report == Marker || s.Report == All }

// Experiment names the report's setting. Each has its own marker, key and count.
func (s Settings) Experiment() string {
	if s.Crash && s.HasMarker() {
		return s.Report + "-crash"
	}
	return s.Report
}
