package server

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestATabGetsANumberOnlyWhileEveryColourIsTaken(t *testing.T) {
	r, joined := newRoom("room"), 0
	join := func() string {
		joined++
		next := &tab{ID: strconv.Itoa(joined), drop: func() {}}
		r.join(next)
		return next.Name
	}
	for _, name := range tabNames {
		assert.Equal(t, name, join())
	}
	assert.Equal(t, []string{"Tab 13", "Tab 14"}, []string{join(), join()})
	r.leave(r.Tabs[1])
	assert.Equal(t, "Teal", join())
}
