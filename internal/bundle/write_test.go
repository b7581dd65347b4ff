package bundle

import (
	"bytes"
	"compress/gzip"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/andybalholm/brotli"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func library(version string) (files Files, wasm string) {
	files = Files{"tabonce.js": []byte("loader " + version)}
	return files, files.addHashed("tabonce", ".wasm", []byte("wasm "+version))
}

func TestCompressedFormsFollowTheirFile(t *testing.T) {
	dir := t.TempDir()
	for _, version := range []string{"1", "2"} {
		files, _ := library(version)
		require.NoError(t, files.Write(dir, false))
	}
	open := func(name string) io.Reader {
		data, err := os.ReadFile(filepath.Join(dir, name))
		require.NoError(t, err)
		return bytes.NewReader(data)
	}
	gz, err := gzip.NewReader(open("tabonce.js.gz"))
	require.NoError(t, err)
	for _, form := range []io.Reader{open("tabonce.js"), gz, brotli.NewReader(open("tabonce.js.br"))} {
		data, err := io.ReadAll(form)
		require.NoError(t, err)
		assert.Equal(t, "loader 2", string(data))
	}
}

func TestAnEarlierBuildIsRemovedAndOtherFilesAreKept(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "app-0123456789ab.wasm"), nil, 0o600))
	old, _ := library("1")
	require.NoError(t, old.Write(dir, false))
	files, wasm := library("2")
	require.NoError(t, files.Write(dir, true))

	names, err := fs.Glob(os.DirFS(dir), "*")
	require.NoError(t, err)
	assert.ElementsMatch(t, []string{"app-0123456789ab.wasm", "tabonce.js", "tabonce.js.gz", wasm, wasm + ".gz"}, names)
}

func TestAnUnchangedFileIsNotCompressedAgain(t *testing.T) {
	dir := t.TempDir()
	files, wasm := library("1")
	require.NoError(t, files.Write(dir, false))
	compressed, longAgo := filepath.Join(dir, wasm+".br"), time.Unix(1e9, 0)
	require.NoError(t, os.Chtimes(compressed, longAgo, longAgo))

	require.NoError(t, files.Write(dir, false))
	info, err := os.Stat(compressed)
	require.NoError(t, err)
	assert.Equal(t, longAgo, info.ModTime())
}
