package inspect

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"math/big"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"github.com/youmark/pkcs8"
	"software.sslmate.com/src/go-pkcs12"

	"highwater/harness/operator/internal/brokerconfig"
)

// Every password in these tests starts so, which lets one search show that none leaks.
const secret = "hunter2"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// credentials are one self-signed certificate for 127.0.0.1 and its key, saved in every kind of store.
type credentials struct {
	dir         string
	certificate *x509.Certificate
	pem         map[string]string
}

func newCredentials(t testing.TB) *credentials {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: "test"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
	}
	der := must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))
	keyDER := must(x509.MarshalPKCS8PrivateKey(key))
	encode := func(kind string, der []byte) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	c := &credentials{dir: t.TempDir(), certificate: must(x509.ParseCertificate(der)), pem: map[string]string{
		"certificate": encode("CERTIFICATE", der), "key": encode("PRIVATE KEY", keyDER),
		"locked": encode("ENCRYPTED PRIVATE KEY", must(pkcs8.MarshalPrivateKey(key, []byte(secret+"-key"), nil))),
	}}
	entry := keystore.Certificate{Type: "X.509", Content: der}
	trust, keys := keystore.New(), keystore.New()
	var trustJKS, keysJKS bytes.Buffer
	for _, err := range []error{
		trust.SetTrustedCertificateEntry("ca", keystore.TrustedCertificateEntry{Certificate: entry}),
		keys.SetPrivateKeyEntry("me", keystore.PrivateKeyEntry{PrivateKey: keyDER, CertificateChain: []keystore.Certificate{entry}}, []byte(secret+"-key")),
		trust.Store(&trustJKS, []byte(secret)), keys.Store(&keysJKS, []byte(secret)),
	} {
		must(0, err)
	}
	for name, data := range map[string][]byte{
		"trust.pem": []byte(c.pem["certificate"]), "keys.pem": []byte(c.pem["locked"] + c.pem["certificate"]),
		"trust.jks": trustJKS.Bytes(), "keys.jks": keysJKS.Bytes(),
		"trust.p12": must(pkcs12.Modern.EncodeTrustStore([]*x509.Certificate{c.certificate}, secret)),
		"keys.p12":  must(pkcs12.Modern.Encode(key, c.certificate, nil, secret)),
	} {
		must(0, os.WriteFile(filepath.Join(c.dir, name), data, 0o600))
	}
	return c
}

// stores returns the lines of a client.properties for mutual TLS, in each form.
func (c *credentials) stores() map[string]string {
	files := func(kind string) string {
		return "ssl.truststore.location=" + c.dir + "/trust." + kind + "\nssl.keystore.location=" + c.dir + "/keys." + kind +
			"\nssl.keystore.password=" + secret + "\nssl.key.password=" + secret + "-key\n"
	}
	inline := func(name string) string {
		return strings.ReplaceAll(strings.TrimSpace(c.pem[name]), "\n", " \\\n  ") + "\n"
	}
	return map[string]string{
		"PEM":                  files("pem"),
		"JKS":                  files("jks") + "ssl.truststore.password=" + secret + "\n",
		"JKS with no password": files("jks"),
		"PKCS12":               files("p12") + "ssl.truststore.password=" + secret + "\n",
		"one PKCS12 for both":  strings.Replace(files("p12"), "trust.p12", "keys.p12", 1) + "ssl.truststore.password=" + secret + "\n",
		"inline PEM": "ssl.truststore.certificates=" + inline("certificate") + "ssl.keystore.key=" + inline("key") +
			"ssl.keystore.certificate.chain=" + inline("certificate"),
	}
}

func properties(text string) *brokerconfig.Properties {
	return must(brokerconfig.ParseProperties("client.properties", text))
}

func loginLines(mechanism, password string) string {
	return "sasl.mechanism=" + mechanism + "\nsasl.jaas.config=org.apache.kafka.Module required \\\n  username=\"ann\" \\\n  password=\"" + password + "\";\n"
}
