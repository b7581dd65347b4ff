package burst

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestOnlyAFloodIsJoinedAndOrderIsKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sent := make(chan string, 100)
		j := &Joiner{Send: func(message []byte) { sent <- string(message) }}
		publish := func(messages ...string) (got []string) {
			for _, message := range messages {
				j.PublishJoinable([]byte(message))
			}
			for synctest.Wait(); len(sent) > 0; {
				got = append(got, <-sent)
			}
			return got
		}

		singles := slices.Repeat([]string{"x"}, maxSingle)
		assert.Equal(t, singles, publish(singles...))
		assert.Empty(t, publish("a", "b"))
		synctest.Sleep(maxDelay)
		assert.Equal(t, []string{"ab"}, publish("c", "d"))
		j.Publish([]byte("urgent"))
		assert.Equal(t, []string{"cd", "urgent"}, publish())
		assert.Len(t, publish(strings.Repeat("x", maxSize)), 1)

		time.Sleep(window)
		assert.Equal(t, singles, publish(singles...))
	})
}
