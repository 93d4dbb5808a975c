package inspect

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"highwater/harness/operator/internal/brokerconfig"
)

// Security is how to connect. The zero value is plaintext with no login.
type Security struct {
	options []kgo.Opt
	// secret is the login's password, kept only to strike it from what a broker answers.
	secret string
}

// NewSecurity reads a Java client.properties, and the stores that it names. No error quotes a value from it.
func NewSecurity(p *brokerconfig.Properties) (Security, error) {
	var s Security
	if err := checkProperties(p); err != nil {
		return s, err
	}
	protocol := strings.ToUpper(cmp.Or(p.Values["security.protocol"], "PLAINTEXT"))
	if !slices.Contains([]string{"PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"}, protocol) {
		return s, p.Errorf("security.protocol", "security.protocol must be PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL, with no quotes or comment")
	}
	if strings.HasSuffix(protocol, "SSL") {
		config, err := tlsConfig(p)
		if err != nil {
			return s, err
		}
		s.options = append(s.options, kgo.DialTLSConfig(config))
	}
	if strings.HasPrefix(protocol, "SASL") {
		mechanism, password, err := login(p)
		if err != nil {
			return s, err
		}
		s.options, s.secret = append(s.options, kgo.SASL(mechanism)), password
	}
	return s, nil
}

var provided = regexp.MustCompile(`\$\{[^}]*:[^}]*\}`)

func isSecurity(name string) bool {
	return name == "security.protocol" || strings.HasPrefix(name, "ssl.") || strings.HasPrefix(name, "sasl.")
}

func checkProperties(p *brokerconfig.Properties) error {
	if err := p.CheckSpelling(isSecurity); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(p.Values)) {
		switch {
		case !isSecurity(name):
		case p.Values["security.protocol"] == "":
			return p.Errorf(name, "this has no effect without security.protocol: add that, as SSL, SASL_SSL or SASL_PLAINTEXT")
		case p.Values["config.providers"] != "" && provided.MatchString(p.Values[name]):
			return p.Errorf(name, "config providers are not run: write the value itself")
		case slices.Contains([]string{"ssl.ca.location", "ssl.certificate.location", "sasl.username", "sasl.mechanisms"}, name):
			return p.Errorf(name, "%s is librdkafka's: give the file that Kafka's own tools take as --command-config", name)
		}
	}
	return nil
}

var (
	jaasOption = regexp.MustCompile(`(\w+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|([^\s;"']+))`)
	jaasEscape = regexp.MustCompile(`\\(.)`)
)

func login(p *brokerconfig.Properties) (_ sasl.Mechanism, password string, _ error) {
	name := strings.ToUpper(p.Values["sasl.mechanism"])
	if !slices.Contains([]string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"}, name) {
		return nil, "", p.Errorf("sasl.mechanism", "sasl.mechanism must be PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512: "+
			"with another, save the output of kafka-topics --describe and give that instead")
	}
	options := map[string]string{}
	for _, match := range jaasOption.FindAllStringSubmatch(p.Values["sasl.jaas.config"], -1) {
		options[match[1]] = jaasEscape.ReplaceAllString(match[2]+match[3], "$1") + match[4]
	}
	user, password := options["username"], options["password"]
	if user == "" || password == "" {
		return nil, "", p.Errorf("sasl.jaas.config",
			`sasl.jaas.config needs username="..." and password="...": if it goes on over several lines, end each but the last with \`)
	}
	auth := scram.Auth{User: user, Pass: password, IsToken: strings.EqualFold(options["tokenauth"], "true")}
	switch name {
	case "SCRAM-SHA-256":
		return auth.AsSha256Mechanism(), password, nil
	case "SCRAM-SHA-512":
		return auth.AsSha512Mechanism(), password, nil
	}
	return plain.Auth{User: user, Pass: password}.AsMechanism(), password, nil
}
