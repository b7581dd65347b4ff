//go:build js

package jobstate

var NewStore = newStore
