package bundle

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestJoinedSegmentsFillMemoryAlike(t *testing.T) {
	const (
		before = wasmHeader + "\x0a\x84\x80\x80\x80\x00code"       // the linker pads sizes
		at70   = segmentStart + "\xc6\x00" + segmentEnd + "\x02cd" // 70 takes two bytes when signed
		at1    = segmentStart + "\x01" + segmentEnd + "\x02ab"
		after  = "\x00\x04name"
		module = before + "\x0b\x10\x02" + at70 + at1 + after
	)
	joined, err := joinSegments([]byte(module))
	require.NoError(t, err)
	memory := "\x00ab" + strings.Repeat("\x00", 67) + "cd"
	assert.Equal(t, wasmHeader+"\x0a\x04code"+"\x0b\x4e\x01\x00\x41\x00\x0b\x48"+memory+after, string(joined))

	for name, other := range map[string]string{
		"cut short":         module[:len(module)-1],
		"another version":   strings.Replace(module, "asm\x01", "asm\x02", 1),
		"a passive segment": strings.Replace(module, at1, "\x01\x05passi", 1),
	} {
		_, err := joinSegments([]byte(other))
		assert.ErrorIs(t, err, errFormat, name)
	}
}
