package idempotency

import (
	"crypto/sha256"
	"fmt"
	"net/http"

	"github.com/tabonce/tabonce/locks/internal/codec"
)

// recordVersion is the version of the format described in the package comment.
const recordVersion = 2

// A record has a response, or else the claim of the request that is to give one.
type record struct {
	version     uint8 // also says how the fingerprint was taken
	fingerprint [sha256.Size]byte
	claim       *claim
	response    Response
	accepted    uint8 // flags for what the first request accepted of the response
}

type claim struct {
	key   Key
	owner string // tells one attempt from another
	until uint64 // Unix milliseconds; after that, the handler is presumed dead
}

func (r *record) encode() []byte {
	c := codec.Writer(make([]byte, 0, 256+len(r.response.Body)))
	c.Bytes = append(append(c.Bytes, r.version), r.fingerprint[:]...)
	status := uint64(r.response.Status) // zero marks a claim
	if c.Uint(&status); r.claim != nil {
		r.claim.fields(&c, r.version)
		return c.Bytes
	}
	if r.version > 1 {
		c.Byte(&r.accepted)
	}
	var header []string
	for name, values := range r.response.Header {
		for _, value := range values {
			if http.CanonicalHeaderKey(name) != "Set-Cookie" {
				header = append(header, name, value)
			}
		}
	}
	stringList(&c, &header)
	return append(c.Bytes, r.response.Body...)
}

func decode(data []byte) (*record, error) {
	var (
		r      record
		status uint64
		header []string
	)
	c := codec.Reader(data)
	if c.Byte(&r.version); r.version < 1 || r.version > recordVersion {
		return nil, fmt.Errorf("the record is in format %d, and this build knows only up to %d", r.version, recordVersion)
	}
	c.Fixed(r.fingerprint[:])
	if c.Uint(&status); status == 0 {
		r.claim = &claim{}
		r.claim.fields(&c, r.version)
		return &r, c.Err
	}
	if r.accepted = acceptsEncoding; r.version > 1 {
		c.Byte(&r.accepted)
	}
	if stringList(&c, &header); len(header)%2 != 0 || !validStatus(int(status)) {
		return nil, codec.ErrMalformed
	}
	r.response = Response{Status: int(status), Header: http.Header{}, Body: c.Bytes}
	for ; len(header) > 0; header = header[2:] {
		r.response.Header.Add(header[0], header[1])
	}
	return &r, c.Err
}

func validStatus(status int) bool { return status >= http.StatusOK && status <= 999 }

func (cl *claim) fields(c *codec.Codec, version uint8) {
	cl.key.fields(c)
	c.String(&cl.owner)
	c.Uint(&cl.until)
	if version > 1 {
		c.String(&cl.key.RawPath)
	}
}

func stringList(c *codec.Codec, list *[]string) {
	codec.Len(c, list)
	for i := range *list {
		c.String(&(*list)[i])
	}
}
