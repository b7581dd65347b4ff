//go:build js

package jsx

import (
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/hack-pad/safejs"
)

var uint8Array = Global("Uint8Array")

// String converts WTF-8, which is UTF-8 that may hold lone surrogates. The
// runtime's own conversion would replace those, and drop a leading U+FEFF.
func String(s string) safejs.Value {
	if utf8.ValidString(s) && !strings.HasPrefix(s, "\uFEFF") {
		return Must(safejs.ValueOf(s))
	}
	const hex = "0123456789abcdef"
	literal := append(make([]byte, 0, 2*len(s)), '"')
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		if size == 1 && len(s) >= 3 && s[0] == 0xED && s[1]&0xE0 == 0xA0 && s[2]&0xC0 == 0x80 {
			r, size = 0xD000|rune(s[1]&0x3F)<<6|rune(s[2]&0x3F), 3
		}
		if r < ' ' || r == '"' || r == '\\' || utf16.IsSurrogate(r) {
			literal = append(literal, '\\', 'u', hex[r>>12], hex[r>>8&15], hex[r>>4&15], hex[r&15])
		} else {
			literal = utf8.AppendRune(literal, r)
		}
		s = s[size:]
	}
	return Must(Global("JSON").Call("parse", string(append(literal, '"'))))
}

// GoString undoes String.
func GoString(v safejs.Value) string {
	s, _ := v.String()
	if !strings.Contains(s, "\uFFFD") {
		return s
	}
	// Each U+FFFD may stand for a lone surrogate, which takes three bytes too.
	codeAt := Bind(Must(Global("Object").Invoke(v)), "charCodeAt")
	exact, index := []byte(s), 0
	for at, r := range s {
		if r == utf8.RuneError {
			unit := Must(Must(codeAt.Invoke(index)).Int())
			exact[at], exact[at+1], exact[at+2] = 0xE0|byte(unit>>12&0x0F), 0x80|byte(unit>>6&0x3F), 0x80|byte(unit&0x3F)
		}
		index += utf16.RuneLen(r)
	}
	return string(exact)
}

// Bytes copies b into a new Uint8Array.
func Bytes(b []byte) safejs.Value {
	array := Must(uint8Array.New(len(b)))
	Must(safejs.CopyBytesToJS(array, b))
	return array
}

// GoBytes copies a Uint8Array, and reports false for any other value.
func GoBytes(v safejs.Value) ([]byte, bool) {
	if ok, _ := v.InstanceOf(uint8Array); !ok {
		return nil, false
	}
	b := make([]byte, Must(v.Length()))
	Must(safejs.CopyBytesToGo(b, v))
	return b, true
}
