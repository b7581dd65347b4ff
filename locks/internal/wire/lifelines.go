package wire

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"math/rand/v2"
)

// LocalPlace starts what a tab on the local fallback notes on its browser's roster.
const LocalPlace = "local "

// ErrOtherFallback means that the roster has a live tab on the other fallback.
var ErrOtherFallback = errors.New(`the tabs of this browser differ in the setting "fallback": one has "local", and another "arbiter"`)

// NewLifelineID returns LifelineBytes random bytes.
func NewLifelineID() string {
	return string(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, rand.Uint64()), rand.Uint64()))
}

// NewClientID returns a random label for snapshots.
func NewClientID() string { return hex.EncodeToString([]byte(NewLifelineID())) }
