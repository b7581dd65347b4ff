// Package tools_test tests the scripts that make runs.
package tools_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A system is a fake machine whose PATH is a single folder, with an apt-get that
// prints its arguments and puts firefox there.
type system string

func newSystem(t *testing.T, release string) system {
	t.Helper()
	dir := t.TempDir()
	for _, name := range []string{"grep", "env", "cp"} {
		path, err := exec.LookPath(name)
		require.NoError(t, err)
		require.NoError(t, os.Symlink(path, filepath.Join(dir, name)))
	}
	for name, script := range map[string]string{
		"os-release": release,
		"id":         "echo 1000",
		"sudo":       `printf 'sudo '; "$@"`,
		"apt-get":    `echo "apt-get $*"; [ "$1" = update ] || cp "$0" "${0%/*}/firefox"`,
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+script+"\n"), 0o700))
	}
	return system(dir)
}

func (s system) need(t *testing.T, name string) (string, error) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "./need.sh", name)
	cmd.Env = []string{"PATH=" + string(s), "OS_RELEASE=" + filepath.Join(string(s), "os-release")}
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func TestDebianAndUbuntuGetTheirOwnPackageOnce(t *testing.T) {
	for release, want := range map[string]string{"ID=debian": "firefox-esr", "ID=ubuntu\nID_LIKE=debian": "firefox"} {
		s := newSystem(t, release)
		out, err := s.need(t, "firefox")
		require.NoError(t, err, out)
		assert.Regexp(t, `\nsudo apt-get install .* `+want+`\n$`, out)

		out, err = s.need(t, "firefox")
		require.NoError(t, err)
		assert.Empty(t, out)
	}
}

func TestAnInstallThatDidNotHelpFails(t *testing.T) {
	out, err := newSystem(t, "ID=debian").need(t, "zip")
	assert.Error(t, err)
	assert.Contains(t, out, "zip is still missing")
}

func TestOtherSystemsAreToldTheCommand(t *testing.T) {
	out, err := newSystem(t, "ID=fedora").need(t, "firefox")
	assert.Error(t, err)
	assert.Equal(t, "firefox is missing. Run: sudo dnf install firefox\n", out)
}
