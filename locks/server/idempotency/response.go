package idempotency

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
)

var errTooLarge = errors.New("idempotency: the response is larger than Options.ResponseBytes")

// A Response is what a request is answered with.
type Response struct {
	Status int
	Header http.Header
	Body   []byte
}

func (r *Response) failed() bool { return r.Status >= http.StatusBadRequest }

func (r *Response) writeTo(w http.ResponseWriter) {
	for name, values := range r.Header {
		if name == "Set-Cookie" || name == "Vary" { // outer middleware may have set its own
			values = append(w.Header()[name], values...)
		}
		w.Header()[name] = values
	}
	w.WriteHeader(r.Status)
	_, _ = w.Write(r.Body)
}

// problem is an error response in the form of RFC 9457.
func problem(status int, title, detail string) *Response {
	body, _ := json.Marshal(map[string]any{"status": status, "title": title, "detail": detail})
	return &Response{status, http.Header{"Content-Type": {"application/problem+json"}}, body}
}

func problemf(status int, title, format string, args ...any) *Response {
	return problem(status, title, fmt.Sprintf(format, args...))
}

func retryLater(r *Response) *Response {
	r.Header.Set("Retry-After", "1")
	return r
}

func inFlight() *Response {
	return retryLater(problem(http.StatusConflict, "Request is in flight", "The first request with this key has not finished."))
}

// A recorder buffers a response until it is stored.
type recorder struct {
	header   http.Header
	response Response
	room     int // negative once the response is too large
}

func newRecorder(room int) *recorder { return &recorder{header: http.Header{}, room: room} }

func (r *recorder) Header() http.Header { return r.header }

func (r *recorder) WriteHeader(status int) {
	if r.response.Status != 0 || status < http.StatusOK {
		return
	}
	r.response.Status, r.response.Header = status, r.header.Clone()
	for name, values := range r.header {
		for _, value := range values {
			r.room -= len(name) + len(value)
		}
	}
}

func (r *recorder) Write(data []byte) (int, error) {
	r.WriteHeader(http.StatusOK)
	if r.room -= len(data); r.room < 0 {
		return 0, errTooLarge
	}
	r.response.Body = append(r.response.Body, data...)
	return len(data), nil
}

func (r *recorder) finish() (response *Response, fits bool) {
	r.WriteHeader(http.StatusOK)
	return &r.response, r.room >= 0
}
