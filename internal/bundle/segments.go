package bundle

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
)

// Parts of WebAssembly's binary format.
const (
	wasmHeader    = "\x00asm\x01\x00\x00\x00"
	customSection = 0
	dataSection   = 11
	segmentStart  = "\x00\x41" // active in memory 0, at i32.const ...
	segmentEnd    = "\x0b"     // ... end
)

var errFormat = errors.New("the linker's output is not in the expected WebAssembly format")

// joinSegments rewrites a module's data as one segment, which gives the same initial memory.
// Go's linker starts a new segment after each run of zeros. That shortens the file, but tens
// of thousands of offsets compress far worse than the zeros that they replace.
func joinSegments(module []byte) ([]byte, error) {
	r := &reader{rest: module}
	r.expect(wasmHeader)
	out := []byte(wasmHeader)
	for len(r.rest) > 0 {
		id := r.number()
		section := r.vector()
		if id == dataSection {
			memory, err := initialMemory(section)
			if err != nil {
				return nil, err
			}
			section = appendVector([]byte("\x01"+segmentStart+"\x00"+segmentEnd), memory) // one segment, at 0
		}
		out = appendVector(append(out, byte(id)), section)
	}
	return out, r.err
}

func initialMemory(section []byte) (memory []byte, err error) {
	r := &reader{rest: section}
	for n := r.number(); n > 0 && r.err == nil; n-- {
		r.expect(segmentStart)
		offset := r.number() // signed, but never negative
		r.expect(segmentEnd)
		data := r.vector()
		memory = append(memory, make([]byte, max(0, offset+len(data)-len(memory)))...)
		copy(memory[offset:], data)
	}
	return memory, r.err
}

// withCustomSection appends an empty section, which scripts can look for by its name.
func withCustomSection(module []byte, name string) []byte {
	return appendVector(append(module, customSection), appendVector(nil, []byte(name)))
}

func appendVector(out, data []byte) []byte {
	return slices.Concat(binary.AppendUvarint(out, uint64(len(data))), data)
}

// A reader gives zero values once it has failed.
type reader struct {
	rest []byte
	err  error
}

func (r *reader) take(n int, ok bool) (taken []byte) {
	if !ok || n > len(r.rest) {
		r.rest, r.err = nil, errFormat
		return nil
	}
	taken, r.rest = r.rest[:n], r.rest[n:]
	return taken
}

func (r *reader) expect(text string) { r.take(len(text), bytes.HasPrefix(r.rest, []byte(text))) }

func (r *reader) number() int {
	value, size := binary.Uvarint(r.rest)
	if r.take(size, size > 0 && value < 1<<31) == nil {
		return 0
	}
	return int(value)
}

func (r *reader) vector() []byte { return r.take(r.number(), true) }
