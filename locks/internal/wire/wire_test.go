package wire_test

import (
	"encoding/hex"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabonce/tabonce/locks/internal/wire"
)

// Pages of older builds send these bytes: changing one needs a new version.
var encodings = map[string]wire.Message{
	"01 01 10 0173 016b 02 0163 02 01 ac02": {
		Type: wire.Hello, Version: 1, Flags: wire.AcrossDevices, Scope: "s", Secret: "k", Epoch: 2, ClientID: "c", IDs: []uint64{1, 300},
	},
	"02 01 03 03eda080 0166": {Type: wire.Request, ID: 1, Flags: wire.Shared | wire.IfAvailable, Name: "\xed\xa0\x80", ClientID: "f"},
	"03 01 08":               {Type: wire.Release, ID: 1, Flags: wire.Held},
	"04 02":                  {Type: wire.Query, ID: 2},
	"05":                     {Type: wire.Renew},
	"06":                     {Type: wire.Goodbye},
	"40 05 026e6f":           {Type: wire.Refused, Code: wire.Forbidden, Reason: "no"},
	"41 016b 904e 8020 0a 01 07": {
		Type: wire.Welcome, Secret: "k", Terms: wire.Terms{LeaseMillis: 10_000, NameBytes: 4096, Requests: 10}, IDs: []uint64{7},
	},
	"42 03":                  {Type: wire.Heard, Frames: 3},
	"43 01 ffffffffffffff0f": {Type: wire.Granted, ID: 1, Token: 1<<53 - 1},
	"44 01 02 00":            {Type: wire.Ended, ID: 1, Code: wire.Stolen},
	"45 01":                  {Type: wire.Released, ID: 1},
	"46 02 01 09 016e 0163":  {Type: wire.Snapshot, ID: 2, Entries: []wire.Entry{{Flags: wire.Held | wire.Shared, Name: "n", ClientID: "c"}}},
	"47":                     {Type: wire.Beat},

	// Version 2 adds these.
	"01 02 00 0173 016b 02 0163 00 07 0166": {Type: wire.Hello, Version: 2, Scope: "s", Secret: "k", Epoch: 2, ClientID: "c", Token: 7, Name: "f"},
	"07 01 01 016e 00":                      {Type: wire.Declare, ID: 1, Flags: wire.Shared, Name: "n"},
	"08 016c":                               {Type: wire.Gone, Name: "l"},
	"09":                                    {Type: wire.OtherStore},
	"49 0173 01 08 016c 00":                 {Type: wire.Members, Store: "s", Entries: []wire.Entry{{Flags: wire.Held, Name: "l"}}},
	"4a 20 016c":                            {Type: wire.Check, Flags: wire.Asleep, Name: "l"},
}

func unhex(tb testing.TB, text string) []byte {
	tb.Helper()
	data, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	require.NoError(tb, err)
	return data
}

func TestMessagesKeepTheirBytes(t *testing.T) {
	for text, want := range encodings {
		frame := unhex(t, text)
		assert.Equal(t, frame, wire.Append(nil, &want))
		got, rest, err := wire.Next(append(frame, 0x47))
		require.NoError(t, err)
		assert.Equal(t, want, got)
		assert.Equal(t, []byte{0x47}, rest)
	}
}

func TestATruncatedMessageIsAnError(t *testing.T) {
	for text := range encodings {
		frame := unhex(t, text)
		for n := range frame {
			_, _, err := wire.Next(frame[:n])
			require.Error(t, err, "%d bytes of %s", n, text)
		}
	}
}

func TestANewerHelloIsReadAsFarAsItsVersion(t *testing.T) {
	m, _, err := wire.Next(unhex(t, "01 03 ffffff"))
	require.NoError(t, err)
	assert.Equal(t, wire.Message{Type: wire.Hello, Version: 3}, m)
}

func FuzzNext(f *testing.F) {
	for text := range encodings {
		f.Add(unhex(f, text))
	}
	f.Add(unhex(f, "46 01 ffffffffffffffff7f")) // a list longer than memory
	f.Add(unhex(f, "46 01 ffff03"))
	f.Fuzz(func(t *testing.T, frame []byte) {
		m, rest, err := wire.Next(frame)
		require.LessOrEqual(t, cap(m.IDs)+cap(m.Entries), len(frame), "allocation follows the input's size")
		if err != nil {
			return
		}
		require.Less(t, len(rest), len(frame))
		again, rest, err := wire.Next(wire.Append(nil, &m))
		require.NoError(t, err)
		require.Empty(t, rest)
		require.Equal(t, m, again)
	})
}
