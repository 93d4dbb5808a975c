package inspect

import (
	"crypto/x509"
	"errors"
	"strings"
	"testing"

	"highwater/harness/operator/internal/brokerconfig"
)

func TestEveryKindOfStore(t *testing.T) {
	c := newCredentials(t)
	for kind, text := range c.stores() {
		config, err := tlsConfig(properties(text))
		if err != nil {
			t.Errorf("%s: %v", kind, err)
			continue
		}
		own := must(x509.ParseCertificate(config.Certificates[0].Certificate[0]))
		if err := verifyChain([]*x509.Certificate{own}, config.RootCAs); err != nil || !own.Equal(c.certificate) || config.InsecureSkipVerify {
			t.Errorf("%s: %v", kind, err)
		}
	}
}

func TestPasswordsInJAAS(t *testing.T) {
	for written, want := range map[string]string{
		`password="a b;c=d"`: "a b;c=d", `password='it"s'`: `it"s`, `password = bare`: "bare",
		`password="say \\"hi\\""`: `say "hi"`, `password="${HOME} username=x"`: "${HOME} username=x",
	} {
		_, got, err := login(properties("sasl.mechanism=plain\nsasl.jaas.config=Module required username=ann " + written + ";"))
		if got != want {
			t.Errorf("%s: got %q, %v", written, got, err)
		}
	}
}

func TestErrorsNameTheLineAndNoSecret(t *testing.T) {
	stores := newCredentials(t).stores()
	const ssl, sasl, wrong = "security.protocol=SSL\n", "security.protocol=SASL_PLAINTEXT\n", "=" + secret + "-wrong\n"
	for text, want := range map[string]string{
		ssl + stores["JKS"] + "ssl.truststore.password" + wrong:                  ":2:1: the trust store cannot be read",
		ssl + stores["JKS"] + "ssl.key.password" + wrong:                         ":3:1: the key store cannot be read",
		ssl + stores["PKCS12"] + "ssl.keystore.password" + wrong:                 ":3:1: the key store cannot be read",
		ssl + stores["PEM"] + "ssl.key.password" + wrong:                         ":3:1: the key store cannot be read",
		ssl + "ssl.truststore.location" + wrong:                                  ":2:1: the file at ssl.truststore.location",
		ssl + "ssl.keystore.key" + wrong:                                         ":2:1: the key store cannot be read",
		ssl + "config.providers=env\nssl.key.password=${env:X}\n":                ":3:1: config providers",
		ssl + "ssl.ca.location=ca.pem\n":                                         "librdkafka's",
		"security.protocol" + wrong:                                              ":1:1: security.protocol must be",
		loginLines("PLAIN", secret):                                              "no effect without security.protocol",
		sasl + loginLines("GSSAPI", secret):                                      ":2:1: sasl.mechanism must be",
		sasl + strings.ReplaceAll(loginLines("SCRAM-SHA-512", secret), "\\", ""): ":3:1: sasl.jaas.config needs",
	} {
		_, err := NewSecurity(properties(text))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), secret) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if err := explain(errors.New("no user with "+secret), nil, Security{secret: secret}); strings.Contains(err.Error(), secret) {
		t.Error(err)
	}
}

func FuzzSecurity(f *testing.F) {
	f.Add("security.protocol=SASL_SSL\n" + loginLines("PLAIN", "x") + newCredentials(f).stores()["inline PEM"])
	f.Fuzz(func(t *testing.T, text string) {
		p, err := brokerconfig.ParseProperties("f", text)
		if err != nil {
			return
		}
		// The fuzzer may not name files.
		delete(p.Values, "ssl.truststore.location")
		delete(p.Values, "ssl.keystore.location")
		p.Values["ssl.key.password"] = secret
		if _, err := NewSecurity(p); err != nil && strings.Contains(err.Error(), secret) && !strings.Contains(strings.ToLower(text), secret) {
			t.Error(err)
		}
	})
}
