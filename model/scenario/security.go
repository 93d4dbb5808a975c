package scenario

import (
	"regexp"
	"slices"
	"strings"
)

// Protocol is one of Kafka's security protocols.
type Protocol string

// The protocols of a secured listener.
const (
	SSL           Protocol = "SSL"
	SASLPlaintext Protocol = "SASL_PLAINTEXT"
	SASLSSL       Protocol = "SASL_SSL"
)

// TLS reports whether connections are encrypted.
func (p Protocol) TLS() bool { return p == SSL || p == SASLSSL }

// SASL reports whether clients must log in.
func (p Protocol) SASL() bool { return p == SASLPlaintext || p == SASLSSL }

// Security says how apps and outside clients connect. The zero value is plain text.
type Security struct {
	Protocol Protocol
	// Users holds each user's password.
	Users map[string]string
}

var protocols = spellings([]Protocol{SSL, SASLPlaintext, SASLSSL})

var securityForm = newForm("security", "{protocol: SASL_SSL, users: {app: secret}}",
	must("protocol", words(protocols...), "How apps and outside clients connect."),
	may("users", mapOf(aScalar), "The password of each user, for SASL PLAIN and SCRAM."),
)

var (
	// A name becomes part of a word in the brokers' JAAS configuration.
	userPattern = regexp.MustCompile(`^[\w.-]{1,100}$`)
	// Clients differ in how they prepare other characters for SCRAM.
	passwordPattern = regexp.MustCompile(`^[ -~]{1,200}$`)
)

const badPassword = "the password of %s must have 1 to 200 printable ASCII characters: choose another"

func (n *node) security() Security {
	f := n.fields(securityForm)
	protocol := f.get("protocol")
	s := Security{Protocol: Protocol(strings.ToUpper(protocol.keyword()))}
	if !slices.Contains(protocols, string(s.Protocol)) {
		protocol.fail("protocol cannot be %s: write one of %s, or for plain text leave security out", protocol.describe(), listing(protocols))
	}
	for _, e := range f.orEmpty("users").pairs("{app: secret}", (*node).scalar) {
		switch {
		case !s.Protocol.SASL():
			e.key.fail("nobody logs in under SSL: write SASL_SSL, or remove users")
		case !userPattern.MatchString(e.key.text):
			e.key.fail("%s cannot be a user's name: use up to 100 ASCII letters, digits, dots, dashes and underscores", e.key.describe())
		case !passwordPattern.MatchString(e.value.scalar()):
			e.value.fail(badPassword, e.key.text)
		case len(s.Users) == maxUsers:
			e.key.fail("this makes more than %d users, which is the limit: use fewer", maxUsers)
		case s.Users == nil:
			s.Users = map[string]string{}
		}
		s.Users[e.key.text] = e.value.text
	}
	if s.Protocol.SASL() && s.Users == nil {
		f.fail("%s needs users, as in %s", s.Protocol, securityForm.example)
	}
	return s
}

func writeSecurity(s Security) *written {
	return mapping().putText("protocol", string(s.Protocol)).putAny("users", writeMap(s.Users, quoted))
}
