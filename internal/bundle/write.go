package bundle

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"

	"github.com/andybalholm/brotli"
	"golang.org/x/sync/errgroup"
)

// hashedFile matches the hashed files of any build. Nothing else is ever deleted.
var hashedFile = regexp.MustCompile(`^((?:tabonce|runtime|worker|demo)-[0-9a-f]{12}\.\w+)(?:\.br|\.gz)?$`)

// Write puts the files in dir, each beside its compressed forms, and removes
// those of earlier builds. Brotli takes seconds for a WASM file: quick skips it.
func (f Files) Write(dir string, quick bool) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if m := hashedFile.FindStringSubmatch(entry.Name()); m != nil && f[m[1]] == nil {
			err = errors.Join(err, os.Remove(filepath.Join(dir, entry.Name())))
		}
	}
	var group errgroup.Group
	for name, data := range f {
		group.Go(func() error { return write(filepath.Join(dir, name), data, quick) })
	}
	return errors.Join(err, group.Wait())
}

func write(path string, data []byte, quick bool) error {
	if old, err := os.ReadFile(path); err != nil || !bytes.Equal(old, data) {
		if err := errors.Join(os.RemoveAll(path+".br"), os.RemoveAll(path+".gz"), replace(path, data)); err != nil {
			return err
		}
	}
	err := compress(path+".gz", data, func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) })
	if err != nil || quick {
		return err
	}
	return compress(path+".br", data, func(w io.Writer) io.WriteCloser {
		return brotli.NewWriterOptions(w, brotli.WriterOptions{Quality: brotli.BestCompression, LGWin: 22})
	})
}

func compress(path string, data []byte, encoder func(io.Writer) io.WriteCloser) error {
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	var out bytes.Buffer
	w := encoder(&out)
	_, err := w.Write(data)
	if err := errors.Join(err, w.Close()); err != nil {
		return err
	}
	return replace(path, out.Bytes())
}

// replace writes through a temporary file, since the next build would take a partial file for
// a finished one.
func replace(path string, data []byte) error {
	if err := os.WriteFile(path+".tmp", data, 0o644); err != nil {
		return err
	}
	return os.Rename(path+".tmp", path)
}
