package idempotency

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tabonce/tabonce/locks/internal/codec"
)

const maxKeyLength = 255

// A Key is an Idempotency-Key with all that it is scoped by.
type Key struct {
	Principal, Method, Path, Value string
	// RawPath is the escaped path. It is set only if that has an escaped slash,
	// which Path cannot tell from a plain one.
	RawPath string
}

func (k *Key) fields(c *codec.Codec) {
	c.String(&k.Principal)
	c.String(&k.Method)
	c.String(&k.Path)
	c.String(&k.Value)
}

func (k *Key) id() ID {
	c := codec.Writer(make([]byte, 0, 128))
	k.fields(&c)
	if k.RawPath != "" { // so that other keys keep the ids that they were stored under
		c.String(&k.RawPath)
	}
	return sha256.Sum256(c.Bytes)
}

// sentPath gives a Key's Path and RawPath as the client sent them. Behind
// http.StripPrefix, different routes can have the same r.URL.Path.
func sentPath(r *http.Request) (path, rawPath string) {
	sent, err := url.ParseRequestURI(r.RequestURI)
	if err != nil {
		sent = r.URL
	}
	if !strings.Contains(strings.ToUpper(sent.RawPath), "%2F") {
		return sent.Path, ""
	}
	segments := strings.Split(sent.RawPath, "/")
	for i, segment := range segments { // clients differ in what else they escape
		segment, _ = url.PathUnescape(segment)
		segments[i] = url.PathEscape(segment)
	}
	return sent.Path, strings.Join(segments, "/")
}

// parseKey takes the header quoted, as the IETF draft has it, or bare, as most
// clients send it. Both forms of a key are the same key.
func parseKey(headers []string) (key string, err error) {
	switch len(headers) {
	case 0:
		return "", errors.New("this request needs an Idempotency-Key header")
	case 1:
	default:
		return "", errors.New("there is more than one Idempotency-Key header")
	}
	if key = strings.Trim(headers[0], " \t"); strings.HasPrefix(key, `"`) {
		if key, err = unquote(key); err != nil {
			return "", err
		}
	}
	switch length := utf8.RuneCountInString(key); {
	case length == 0:
		return "", errors.New("the key is empty")
	case length > maxKeyLength:
		return "", fmt.Errorf("the key has %d characters, and may have %d", length, maxKeyLength)
	case strings.ContainsFunc(key, unicode.IsControl):
		return "", errors.New("the key has a control character")
	}
	return key, nil
}

// unquote reads a structured field's string, and ignores its parameters.
func unquote(quoted string) (string, error) {
	var key strings.Builder
	for i := 1; i < len(quoted); i++ {
		switch quoted[i] {
		case '"':
			if rest := quoted[i+1:]; rest != "" && rest[0] != ';' {
				return "", errors.New("there is text after the key's closing quote")
			}
			return key.String(), nil
		case '\\':
			if i++; i == len(quoted) || quoted[i] != '"' && quoted[i] != '\\' {
				return "", errors.New("in a quoted key, a backslash may escape only a quote or a backslash")
			}
		}
		key.WriteByte(quoted[i])
	}
	return "", errors.New("the key has no closing quote")
}
