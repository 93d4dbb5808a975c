package secret

import (
	"regexp"
	"slices"
	"strings"
)

var (
	nameWord = regexp.MustCompile(`[A-Z]+[a-z]*|[a-z]+`)
	// These mark a secret wherever they stand in a name, also as the end of a word, as in PGPASSWORD.
	markingWord = regexp.MustCompile(
		`(?:password|passwd|passphrase|secret|token|credentials?|` +
			`(?:api|access|private|signing|encryption|license|master|account|store)key|jaasconfig|userinfo)$`)
	// These mark one only as its last word.
	markingEnds = strings.Fields("pw pwd pass storepass keypass sshpass pin auth authorization cookie passwords secrets")
	// A name that ends in one of these tells about a secret, and does not hold it.
	describingEnds = strings.Fields(`file path dir location stdin env var name id type class url uri endpoint algorithm length iterations
		ms seconds ttl count size enable enabled source provider policy period`)
	// No secret is one of these, whatever its name.
	switches = strings.Fields("true false yes no on off none null nil required requested [hidden] (hidden) hidden")
)

// marksSecret reports whether the name of a variable, a flag or a setting marks its value as a secret.
func marksSecret(name string) bool {
	words := nameWord.FindAllString(name, -1)
	for i, word := range words {
		words[i] = strings.ToLower(word)
	}
	if len(words) == 0 || name == "PWD" || words[0] == "no" || slices.Contains(describingEnds, words[len(words)-1]) {
		return false
	}
	for i, word := range words {
		if markingWord.MatchString(word) || i > 0 && markingWord.MatchString(words[i-1]+word) {
			return true
		}
	}
	// In a setting or a flag, a key is more often a record's.
	return slices.Contains(markingEnds, words[len(words)-1]) || strings.HasSuffix(name, "_KEY")
}

// isSecret reports whether a value is a secret by its name, and is more than a switch.
func isSecret(name, value string) bool {
	return value != "" && !isSwitch(value) && marksSecret(name)
}

func isSwitch(value string) bool { return slices.Contains(switches, strings.ToLower(value)) }

var notInVariables = regexp.MustCompile(`\W+`)

// variable makes a flag's or a setting's name that of an environment variable. One that is such a name already stays.
func variable(name string) string {
	if notInVariables.MatchString(name) {
		name = strings.ToUpper(strings.Trim(notInVariables.ReplaceAllString(name, "_"), "_"))
	}
	if name == "" || name[0] <= '9' {
		return "SECRET_" + name
	}
	return name
}
