package inspect

import (
	"bytes"
	"cmp"
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"io"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"github.com/youmark/pkcs8"
	"software.sslmate.com/src/go-pkcs12"

	"highwater/harness/operator/internal/brokerconfig"
)

func tlsConfig(p *brokerconfig.Properties) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	trust, source, err := storeData(p, "ssl.truststore.location", "ssl.truststore.certificates")
	if err != nil {
		return nil, err
	}
	if trust != nil {
		if config.RootCAs, err = readTrustStore(trust, p.Values["ssl.truststore.password"]); err != nil {
			return nil, p.Errorf(source, "the trust store cannot be read (%v): check it and ssl.truststore.password", err)
		}
	}
	keys, source, err := storeData(p, "ssl.keystore.location", "ssl.keystore.key", "ssl.keystore.certificate.chain")
	if err != nil {
		return nil, err
	}
	if keys != nil {
		own, err := readKeyStore(keys, p.Values["ssl.keystore.password"], p.Values["ssl.key.password"])
		if err != nil {
			return nil, p.Errorf(source, "the key store cannot be read (%v): check it, ssl.keystore.password and ssl.key.password", err)
		}
		config.Certificates = []tls.Certificate{own}
	}
	// As in Java, an empty algorithm waives the host's name, and not the chain of trust.
	if algorithm, set := p.Values["ssl.endpoint.identification.algorithm"]; set && algorithm == "" {
		config.InsecureSkipVerify = true
		config.VerifyConnection = func(state tls.ConnectionState) error { return verifyChain(state.PeerCertificates, config.RootCAs) }
	}
	return config, nil
}

func verifyChain(chain []*x509.Certificate, roots *x509.CertPool) error {
	options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
	for _, certificate := range chain[1:] {
		options.Intermediates.AddCert(certificate)
	}
	_, err := chain[0].Verify(options)
	return err
}

const storeLimit = 8 << 20

// storeData returns a store, from the properties that hold it inline or from its file, and the property that gave it.
func storeData(p *brokerconfig.Properties, location string, inline ...string) ([]byte, string, error) {
	var data []byte
	for _, name := range inline {
		data = append(data, p.Values[name]...)
	}
	if data != nil || p.Values[location] == "" {
		return data, inline[0], nil
	}
	file, err := os.Open(p.Values[location])
	if err == nil {
		defer file.Close()
		data, err = io.ReadAll(io.LimitReader(file, storeLimit))
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, location, p.Errorf(location, "the file at %s cannot be read (%v): a relative path starts at the working folder", location, failure.Err)
	}
	return data, location, err
}

// A store's type is told by its content, as Java tells JKS from PKCS12 whatever the properties say.
func isJKS(data []byte) bool { return bytes.HasPrefix(data, []byte("\xfe\xed\xfe\xed")) }
func isPEM(data []byte) bool { return bytes.Contains(data, []byte("-----BEGIN ")) }

// pemBlock does not need line breaks, which PEM loses when it is written into a properties file.
var pemBlock = regexp.MustCompile(`-----BEGIN ([A-Z ]+)-----([A-Za-z0-9+/=\s]*)-----END`)

func pemBlocks(data []byte, suffix string) (kinds []string, blocks [][]byte) {
	for _, match := range pemBlock.FindAllStringSubmatch(string(data), -1) {
		der, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(match[2]), ""))
		if err == nil && strings.HasSuffix(match[1], suffix) {
			kinds, blocks = append(kinds, match[1]), append(blocks, der)
		}
	}
	return kinds, blocks
}

func readTrustStore(data []byte, password string) (*x509.CertPool, error) {
	var trusted [][]byte
	var err error
	switch {
	case isJKS(data):
		trusted, err = trustedInJKS(data, password)
	case isPEM(data):
		_, trusted = pemBlocks(data, "CERTIFICATE")
	default:
		trusted, err = trustedInPKCS12(data, password)
	}
	if err != nil {
		return nil, err
	}
	if len(trusted) == 0 {
		return nil, errors.New("it holds no certificate")
	}
	pool := x509.NewCertPool()
	for _, der := range trusted {
		certificate, err := x509.ParseCertificate(der)
		if err != nil {
			return nil, err
		}
		pool.AddCert(certificate)
	}
	return pool, nil
}

func trustedInJKS(data []byte, password string) (trusted [][]byte, _ error) {
	store := keystore.New()
	// The password only proves the store whole, after its last entry, and Java reads one without it.
	if err := store.Load(bytes.NewReader(data), []byte(password)); err != nil && password != "" {
		return nil, errWrongPassword
	}
	for _, alias := range store.Aliases() {
		if entry, err := store.GetTrustedCertificateEntry(alias); err == nil {
			trusted = append(trusted, entry.Certificate.Content)
		}
	}
	return trusted, nil
}

func trustedInPKCS12(data []byte, password string) (trusted [][]byte, _ error) {
	certificates, err := pkcs12.DecodeTrustStore(data, password)
	if err != nil {
		// One file may serve as both stores.
		_, own, others, chainErr := pkcs12.DecodeChain(data, password)
		if chainErr != nil {
			return nil, err
		}
		certificates = slices.Concat(others, []*x509.Certificate{own})
	}
	for _, certificate := range certificates {
		trusted = append(trusted, certificate.Raw)
	}
	return trusted, nil
}

var (
	errWrongPassword = errors.New("the password is wrong, or the file is damaged")
	errNoKey         = errors.New("it needs a private key and its certificate")
)

func readKeyStore(data []byte, storePassword, keyPassword string) (own tls.Certificate, err error) {
	switch {
	case isJKS(data):
		own, err = keyInJKS(data, storePassword, cmp.Or(keyPassword, storePassword))
	case isPEM(data):
		own, err = keyInPEM(data, keyPassword)
	default:
		own, err = keyInPKCS12(data, cmp.Or(storePassword, keyPassword))
	}
	if _, signs := own.PrivateKey.(crypto.Signer); err == nil && (!signs || len(own.Certificate) == 0) {
		err = errNoKey
	}
	return own, err
}

func keyInJKS(data []byte, storePassword, keyPassword string) (own tls.Certificate, _ error) {
	store := keystore.New(keystore.WithOrderedAliases())
	if store.Load(bytes.NewReader(data), []byte(storePassword)) != nil {
		return own, errWrongPassword
	}
	for _, alias := range store.Aliases() {
		if !store.IsPrivateKeyEntry(alias) {
			continue
		}
		entry, err := store.GetPrivateKeyEntry(alias, []byte(keyPassword))
		if err != nil {
			return own, errWrongPassword
		}
		for _, certificate := range entry.CertificateChain {
			own.Certificate = append(own.Certificate, certificate.Content)
		}
		own.PrivateKey, err = x509.ParsePKCS8PrivateKey(entry.PrivateKey)
		return own, err
	}
	return own, errNoKey
}

func keyInPEM(data []byte, password string) (own tls.Certificate, err error) {
	_, own.Certificate = pemBlocks(data, "CERTIFICATE")
	kinds, keys := pemBlocks(data, "PRIVATE KEY")
	if len(keys) == 0 {
		return own, errNoKey
	}
	switch kinds[0] {
	case "ENCRYPTED PRIVATE KEY":
		if own.PrivateKey, err = pkcs8.ParsePKCS8PrivateKey(keys[0], []byte(password)); err != nil {
			err = errors.New("the password is wrong, or the key is not encrypted as openssl pkcs8 -topk8 -v2 aes256 does it")
		}
	case "RSA PRIVATE KEY":
		own.PrivateKey, err = x509.ParsePKCS1PrivateKey(keys[0])
	case "EC PRIVATE KEY":
		own.PrivateKey, err = x509.ParseECPrivateKey(keys[0])
	default:
		own.PrivateKey, err = x509.ParsePKCS8PrivateKey(keys[0])
	}
	return own, err
}

func keyInPKCS12(data []byte, password string) (own tls.Certificate, _ error) {
	key, first, others, err := pkcs12.DecodeChain(data, password)
	if err != nil {
		return own, err
	}
	own = tls.Certificate{PrivateKey: key, Certificate: [][]byte{first.Raw}}
	for _, certificate := range others {
		own.Certificate = append(own.Certificate, certificate.Raw)
	}
	return own, nil
}
