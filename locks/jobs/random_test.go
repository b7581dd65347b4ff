package jobs_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabonce/tabonce/locks/jobs"
)

func TestNothingThatBeganBeforeAClearStoresAfterIt(t *testing.T) {
	simulate(t, func(c *simulation) {
		// Each value is the number of clears that had returned when its call began.
		clears, admin := 0, c.tab("admin")
		check := func() {
			for _, key := range c.stored() {
				if found, _ := c.store.Get(c.Context(), key); found[0] != nil && (key[0] == 'v' || key[0] == 'i') {
					require.Equal(c, strconv.Itoa(clears), string(found[0]), key)
				}
			}
		}
		c.run(func(*simulatedTab) {}, func(tab *simulatedTab) {
			check()
			name, value, randomInt := fmt.Sprint("user/", c.randomInt(3)), []byte(strconv.Itoa(clears)), c.randomInt(6)
			job := func(context.Context, jobs.Attempt) ([]byte, error) {
				time.Sleep(c.upTo(100))
				return value, nil
			}
			if randomInt == 0 {
				require.NoError(c, admin.Clear(c.Context(), "user/"))
				clears++
				return
			}
			tab.spawn(func() {
				switch randomInt {
				case 1:
					_, _ = tab.Once(tab.ctx, name, jobs.OnceOptions{}, job)
				case 2:
					_, _ = tab.Refresh(tab.ctx, name, jobs.RefreshOptions{TakeoverAfter: 50 * time.Millisecond}, job)
				case 3:
					_ = tab.Poll(tab.ctx, name, jobs.PollOptions{Every: 200 * time.Millisecond}, job)
				case 4:
					_ = tab.Set(tab.ctx, name, value)
				case 5:
					_ = tab.Enqueue(tab.ctx, name, value)
				}
			})
		})
		check()
		require.NoError(c, admin.Clear(c.Context(), "user/"))
		synctest.Sleep(time.Minute)
		assert.Empty(c, c.stored())
	})
}

func TestEveryItemIsDeliveredInOrderUnderOneKey(t *testing.T) {
	simulate(t, func(c *simulation) {
		var delivered []int
		var busy *simulatedTab
		keys, items := map[int]string{}, map[string]int{}
		// For each item, those that must come before it: on disk already, or from the same tab.
		var stored []int
		before, own := map[int][]int{}, map[*simulatedTab][]int{}

		c.run(func(tab *simulatedTab) {
			tab.spawn(func() {
				_ = tab.Drain(tab.ctx, key, jobs.Options{}, func(ctx context.Context, data []byte, a jobs.Attempt) error {
					item, _ := strconv.Atoi(string(data))
					c.locked(func() {
						assert.True(c, busy == nil || !busy.alive() || !tab.alive(), "two tabs are at work")
						busy = tab
						if keys[item] == "" {
							assert.NotContains(c, items, a.IdempotencyKey)
							keys[item], items[a.IdempotencyKey] = a.IdempotencyKey, item
						}
						assert.Equal(c, keys[item], a.IdempotencyKey)
					})
					err := sleep(ctx, c.upTo(10))
					if c.randomInt(10) == 0 {
						err = errOwn
					}
					c.locked(func() {
						if busy == tab {
							busy = nil
						}
						if err == nil && tab.alive() {
							delivered = append(delivered, item)
						}
					})
					return err
				})
			})
		}, func(tab *simulatedTab) {
			var item int
			c.locked(func() {
				item = len(before)
				before[item] = slices.Concat(stored, own[tab])
				own[tab] = append(own[tab], item)
			})
			tab.StartEnqueue(tab.ctx, key, []byte(strconv.Itoa(item)), func(err error) {
				if err == nil {
					c.locked(func() { stored = append(stored, item) })
				}
			})
		})

		c.locked(func() {
			delivered = slices.Compact(delivered) // only the last one may be repeated
			place := map[int]int{}
			for i, item := range delivered {
				require.NotContains(c, place, item)
				place[item] = i
			}
			for item, at := range place {
				for _, earlier := range before[item] {
					require.LessOrEqual(c, place[earlier], at)
				}
			}
			assert.Greater(c, len(stored), 100)
			assert.Subset(c, delivered, stored)
		})
		assert.Empty(c, c.stored())
	})
}

func TestCallsRunAtMostOnceAndMessagesHaveNoHiddenGap(t *testing.T) {
	simulate(t, func(c *simulation) {
		terms, calls, answered := 0, 0, 0
		runs, pending, leaders := map[string]int{}, map[*simulatedTab]int{}, map[*simulatedTab]*jobs.Leader{}

		c.run(func(tab *simulatedTab) {
			term, last := 0, 0
			stop, err := tab.StartSubscribe(key, jobs.Listener{
				OnLeader: func(who *jobs.Leader) { c.locked(func() { leaders[tab], last = who, 0 }) },
				OnMessage: func(message []byte) {
					var from string
					var itsTerm, number int
					_, _ = fmt.Sscan(string(message), &from, &itsTerm, &number)
					c.locked(func() {
						if tab.alive() {
							assert.Equal(c, leaders[tab].Tab, from)
							assert.GreaterOrEqual(c, itsTerm, term, "a former leader's message")
							assert.True(c, last == 0 || itsTerm == term && number == last+1, "a gap")
						}
						term, last = itsTerm, number
					})
				},
			})
			require.NoError(c, err)
			tab.spawn(func() {
				defer stop()
				_ = tab.Serve(tab.ctx, key, jobs.Options{}, func(ctx context.Context, term *jobs.Term) error {
					var number int
					c.locked(func() { terms++; number = terms })
					term.Handle(jobs.Methods{"echo": func(ctx context.Context, args []byte) ([]byte, error) {
						c.locked(func() { runs[string(args)]++ })
						return args, sleep(ctx, c.upTo(40))
					}})
					for i := 1; i < 200 && sleep(ctx, c.upTo(10)) == nil; i++ {
						assert.NoError(c, term.Publish(fmt.Append(nil, tab.Tab(), " ", number, " ", i)))
					}
					return nil
				})
			})
		}, func(tab *simulatedTab) {
			calls++
			args, retry := strconv.Itoa(calls), c.randomInt(3) == 0
			if retry {
				args = "retried"
			}
			c.locked(func() { pending[tab]++ })
			tab.StartCall(key, "echo", []byte(args), jobs.CallOptions{Retry: retry}, func(value []byte, err error) {
				c.locked(func() {
					if pending[tab]--; retry || !errors.Is(err, jobs.ErrLeaderLost) {
						assert.NoError(c, err)
						assert.Equal(c, args, string(value))
						answered++
					}
				})
			})
		})

		c.locked(func() {
			for args, count := range runs {
				assert.True(c, count == 1 || args == "retried", args)
			}
			assert.Greater(c, answered, 80)
			for _, tab := range c.tabs {
				assert.Zero(c, pending[tab])
				require.NotNil(c, leaders[tab])
				assert.Equal(c, leaders[c.tabs[0]].Tab, leaders[tab].Tab)
			}
		})
	})
}
