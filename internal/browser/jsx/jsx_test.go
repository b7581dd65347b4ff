//go:build js

package jsx_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/hack-pad/safejs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabonce/tabonce/internal/browser/jsx"
)

func eval(source string) safejs.Value { return jsx.Must(jsx.Global("eval").Invoke(source)) }

func TestEveryJavaScriptStringSurvivesARoundTrip(t *testing.T) {
	units := []any{0, '"', '\\', 'a', 'é', '語', 0xD800, 0xD83D, 0xDE00, 0xDFFF, 0xFEFF, 0xFFFD}
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		picked := make([]any, random.IntN(6))
		for i := range picked {
			picked[i] = units[random.IntN(len(units))]
		}
		original := jsx.Must(jsx.Global("String").Call("fromCharCode", picked...))
		require.True(t, original.Equal(jsx.String(jsx.GoString(original))), "code units %x", picked)
	}
}

func TestStringsAreWTF8InGo(t *testing.T) {
	assert.Equal(t, "\uFEFF😀\xED\xA0\x80\uFFFD", jsx.GoString(eval(`"\ufeff\ud83d\ude00\ud800\ufffd"`)))
}

func TestBytesCrossBothWays(t *testing.T) {
	b, ok := jsx.GoBytes(jsx.Bytes([]byte{0, 1, 255}))
	assert.True(t, ok)
	assert.Equal(t, []byte{0, 1, 255}, b)
	_, ok = jsx.GoBytes(eval(`"text"`))
	assert.False(t, ok)
}

func TestWhateverIsThrownBecomesAnError(t *testing.T) {
	for thrown, want := range map[string]string{
		`new DOMException("no", "SecurityError")`: "SecurityError: no",
		`new TypeError()`:                         "TypeError",
		`"text"`:                                  "Error: text",
		`undefined`:                               "Error: undefined",
		`10n`:                                     "Error: 10",
		`Object.create(null)`:                     "Error: a value that cannot be shown",
		`{get name() { throw this }}`:             "Error: [object Object]",
	} {
		_, err := eval("() => { throw " + thrown + " }").Invoke()
		require.EqualError(t, jsx.Wrap(err), want)
	}
}

func TestTryGetCatchesAThrowingGetter(t *testing.T) {
	_, err := jsx.TryGet(eval(`({get x() { throw new RangeError("no") }})`), "x")
	assert.Equal(t, "RangeError", jsx.ErrorName(fmt.Errorf("wrapped: %w", err)))
}

func TestAwaitEndsWithThePromiseOrTheContext(t *testing.T) {
	value, err := jsx.Await(t.Context(), eval(`Promise.resolve("done")`))
	require.NoError(t, err)
	assert.Equal(t, "done", jsx.GoString(value))

	_, err = jsx.Await(t.Context(), eval(`Promise.reject(new RangeError("no"))`))
	require.EqualError(t, err, "RangeError: no")

	cause := errors.New("enough")
	ctx, cancel := context.WithCancelCause(t.Context())
	cancel(cause)
	_, err = jsx.Await(ctx, eval(`new Promise(() => {})`))
	assert.ErrorIs(t, err, cause)
}

func TestAStoppedListenerHearsNothing(t *testing.T) {
	target, heard := eval(`new EventTarget()`), 0
	stop := jsx.Listen(target, "ping", func(safejs.Value) { heard++ })
	jsx.Must(target.Call("dispatchEvent", eval(`new Event("ping")`)))
	stop()
	jsx.Must(target.Call("dispatchEvent", eval(`new Event("ping")`)))
	assert.Equal(t, 1, heard)
}
