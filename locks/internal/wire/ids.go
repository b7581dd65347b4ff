package wire

import (
	"encoding/binary"
	"encoding/hex"
	"math/rand/v2"
)

// NewLifelineID returns LifelineBytes random bytes.
func NewLifelineID() string {
	return string(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, rand.Uint64()), rand.Uint64()))
}

// NewClientID returns a random label for snapshots.
func NewClientID() string { return hex.EncodeToString([]byte(NewLifelineID())) }
