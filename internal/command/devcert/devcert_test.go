package devcert_test

import (
	"crypto/tls"
	"crypto/x509"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabonce/tabonce/internal/command/devcert"
)

// load also checks that a client which trusts the certificate accepts it for each host.
func load(t *testing.T, dir string, hosts ...string) tls.Certificate {
	t.Helper()
	cert, err := devcert.Load(dir, hosts...)
	require.NoError(t, err)
	trusted := x509.NewCertPool()
	trusted.AddCert(cert.Leaf)
	for _, host := range append(hosts, "localhost", "127.0.0.1", "::1") {
		_, err := cert.Leaf.Verify(x509.VerifyOptions{DNSName: host, Roots: trusted})
		require.NoError(t, err, host)
	}
	return cert
}

func TestTheCertificateIsKeptUntilItNoLongerServes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		first := load(t, dir)
		assert.False(t, first.Leaf.IsCA)
		assert.Equal(t, first.Certificate, load(t, dir).Certificate)

		wider := load(t, dir, "127.0.0.2", "app.test")
		assert.Equal(t, wider.Certificate, load(t, dir).Certificate)

		time.Sleep(time.Until(wider.Leaf.NotAfter) + time.Second)
		assert.NotEqual(t, wider.Certificate, load(t, dir).Certificate)
	})
}

func TestADamagedKeyIsReplacedByAPrivateOne(t *testing.T) {
	dir := t.TempDir()
	key := filepath.Join(dir, "key.pem")
	require.NoError(t, os.WriteFile(key, []byte("half a key"), 0o644))
	load(t, dir)
	info, err := os.Stat(key)
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode().Perm())
}
