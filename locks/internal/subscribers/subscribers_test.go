package subscribers_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tabonce/tabonce/locks/internal/subscribers"
)

func TestAListMayChangeWhileItIsBeingRead(t *testing.T) {
	var list subscribers.List[string]
	list.Add("a")
	remove := list.Add("b")
	before := list.All()

	assert.True(t, remove())
	assert.False(t, remove())
	list.Add("c")

	assert.Equal(t, []*string{new("a"), new("b")}, before)
	assert.Equal(t, []*string{new("a"), new("c")}, list.All())
}
