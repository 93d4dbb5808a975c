package cluster

import (
	"cmp"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/harness/internal/launch"
	"highwater/harness/internal/wire"
	"highwater/model/scenario"
)

// Credentials are the files that a client needs to connect.
type Credentials struct {
	// CAFile is the certificate to trust, in PEM. It is empty without TLS.
	CAFile string
	// ClientProperties is for Kafka's own tools and the Java client. It logs in as the user whose name sorts first.
	ClientProperties string
}

// issue writes a cluster's credentials into a folder, and returns the relay's side of TLS, or nil.
func issue(security scenario.Security, dir, host string) (files Credentials, config *tls.Config, err error) {
	properties := map[string]string{"security.protocol": cmp.Or(string(security.Protocol), "PLAINTEXT")}
	if security.Protocol.TLS() {
		files.CAFile = filepath.Join(dir, "ca.pem")
		if config, err = certify(files.CAFile, host); err != nil {
			return files, nil, fmt.Errorf("cannot make the cluster's certificates: %w", err)
		}
		properties["ssl.truststore.type"], properties["ssl.truststore.location"] = "PEM", files.CAFile
	}
	if security.Protocol.SASL() {
		user := slices.Min(slices.Collect(maps.Keys(security.Users)))
		properties["sasl.mechanism"] = "PLAIN"
		properties["sasl.jaas.config"] = fmt.Sprintf("%s required username=%q password=%q;", plainModule, user, security.Users[user])
	}
	files.ClientProperties = filepath.Join(dir, "client.properties")
	return files, config, launch.WriteProperties(files.ClientProperties, properties)
}

// certify makes a CA for this cluster alone, and a certificate for the relay. No key is ever written down.
func certify(caFile, host string) (*tls.Config, error) {
	caKey, caErr := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	key, keyErr := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err := errors.Join(caErr, keyErr); err != nil {
		return nil, err
	}
	from, until := time.Now().Add(-time.Hour), time.Now().AddDate(1, 0, 0)
	ca := &x509.Certificate{
		Subject: pkix.Name{CommonName: "Highwater test CA"}, NotBefore: from, NotAfter: until,
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	caBytes, err := x509.CreateCertificate(rand.Reader, ca, ca, caKey.Public(), caKey)
	if err != nil {
		return nil, err
	}
	if ca, err = x509.ParseCertificate(caBytes); err != nil {
		return nil, err
	}
	// librdkafka before 2.1 looks for an address among the names.
	bytes, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{
		Subject: pkix.Name{CommonName: host}, NotBefore: from, NotAfter: until, DNSNames: []string{"localhost", host}, IPAddresses: []net.IP{net.ParseIP(host)},
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}, ca, key.Public(), caKey)
	if err != nil {
		return nil, err
	}
	config := &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{bytes}, PrivateKey: key}}}
	return config, os.WriteFile(caFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: caBytes}), 0o644)
}

const (
	plainModule = "org.apache.kafka.common.security.plain.PlainLoginModule"
	scramModule = "org.apache.kafka.common.security.scram.ScramLoginModule"
)

// loginSettings has a broker take PLAIN and both SCRAMs on some listeners.
func loginSettings(security scenario.Security, listeners []launch.Listener) scenario.Config {
	if !security.Protocol.SASL() {
		return nil
	}
	plain, settings := plainModule+" required", scenario.Config{}
	for _, user := range slices.Sorted(maps.Keys(security.Users)) {
		// JAAS reads printable ASCII in quotes as Go writes it.
		plain += " user_" + user + "=" + strconv.Quote(security.Users[user])
	}
	for _, listener := range listeners {
		prefix := "listener.name." + strings.ToLower(string(listener)) + "."
		settings[prefix+"sasl.enabled.mechanisms"], settings[prefix+"plain.sasl.jaas.config"] = "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512", plain+";"
		settings[prefix+"scram-sha-256.sasl.jaas.config"], settings[prefix+"scram-sha-512.sasl.jaas.config"] = scramModule+" required;", scramModule+" required;"
	}
	return settings
}

var scramMechanisms = []kadm.ScramMechanism{kadm.ScramSha256, kadm.ScramSha512}

// AddUsers stores the users' SCRAM credentials, and waits until each of some brokers has them.
func (c *Cluster) AddUsers(ctx context.Context, brokers []NodeID, limit time.Duration) error {
	users := c.spec.Security.Users
	if len(users) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	admin, err := c.Admin(brokers, limit)
	if err != nil {
		return err
	}
	defer admin.Close()
	// A request may name each user only once.
	for _, mechanism := range scramMechanisms {
		var upserts []kadm.UpsertSCRAM
		for user, password := range users {
			upserts = append(upserts, kadm.UpsertSCRAM{User: user, Mechanism: mechanism, Iterations: 4096, Password: password})
		}
		if altered, err := admin.client.AlterUserSCRAMs(ctx, nil, upserts); err != nil || !altered.Ok() {
			return fmt.Errorf("cannot add the users: %w", cmp.Or(err, altered.Error()))
		}
	}
	for _, id := range brokers {
		if err := awaitUsers(ctx, c.Node(id).Address(launch.Client), len(users)*len(scramMechanisms), limit); err != nil {
			return fmt.Errorf("broker %d did not learn the users: %w", id, err)
		}
	}
	return nil
}

func awaitUsers(ctx context.Context, address string, credentials int, limit time.Duration) error {
	conn, err := wire.Dial(ctx, address, wire.StepClient, limit)
	if err != nil {
		return err
	}
	defer conn.Close()
	for {
		var response kmsg.DescribeUserSCRAMCredentialsResponse
		if err := conn.Call(kmsg.NewPtrDescribeUserSCRAMCredentialsRequest(), &response, limit); err != nil {
			return err
		}
		known := 0
		for _, user := range response.Results {
			known += len(user.CredentialInfos)
		}
		if known >= credentials {
			return nil
		}
		time.Sleep(5 * time.Millisecond)
	}
}
