package secret

import (
	"regexp"
	"slices"
	"strings"
)

// span is a secret within a text, and what to call it.
type span struct {
	from, to int
	name     string
	// pieced is set for a word of sh that has quoted or escaped parts.
	pieced bool
}

// forms are the secrets that need no name. Each has its secret as the first group, and is tried only on text that has its hint.
var forms = []struct {
	name, hint string
	pattern    *regexp.Regexp
}{
	{"URL_PASSWORD", "://", regexp.MustCompile(`://[^\s/:@'"]*:([^\s/'"]+)@`)},
	{"URL_TOKEN", "://", regexp.MustCompile(`://([\w-]{20,})@`)},
	{"URL_TOKEN", "://", regexp.MustCompile(`(?i)://\S*[?&](?:key|sig|signature|x-amz-signature)=([^\s&'"]+)`)},
	{"URL_TOKEN", "hooks.slack.com", regexp.MustCompile(`hooks\.slack\.com/services/([\w/]+)`)},
	{"PASSWORD", "-u", regexp.MustCompile(`(?:^|\s)(?:-u\s*|--(?:proxy-)?user[\s=]+)['"]?[A-Za-z][\w.@-]*:([^\s'"]+)`)},
	{"PASSWORD", "-p", regexp.MustCompile(`\b(?:sshpass\s+-p\s*|mysql\w*\s(?:[^\n|;]*\s)?-p|login\s(?:[^\n|;]*\s)?-p\s+)['"]?([^\s'"]+)`)},
	{"PASSWORD", "user_", regexp.MustCompile(`\buser_[\w.-]+=\\?"((?:[^"\\\n]|\\[^"])+)\\?"`)},
	{"TOKEN", "earer ", regexp.MustCompile(`\b[Bb]earer +([\w.~+/=-]{8,})`)},
	{"TOKEN", "eyJ", regexp.MustCompile(`\b(eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)`)},
	{"TOKEN", "AKIA", regexp.MustCompile(`\b(AKIA[A-Z0-9]{16})\b`)},
	{"TOKEN", "gh", regexp.MustCompile(`\b(gh[pousr]_\w{30,})`)},
	{"TOKEN", "xox", regexp.MustCompile(`\b(xox[abps]-[\w-]{10,})`)},
	{"PRIVATE_KEY", "PRIVATE KEY", regexp.MustCompile(`-----BEGIN [A-Z ]*PRIVATE KEY-----\s*([\w+/=\s\\]*[\w+/=])`)},
}

var (
	// hints spare most lines of a log the patterns. Every name that marks a secret has one.
	hints = strings.Fields("pass pw pin secret token credential key jaas info auth cookie")
	// named is a name and what joins a value to it: a sign, or for a flag a space.
	named = regexp.MustCompile(`(-{0,2}[A-Za-z_][\w.-]*)(\\?["']?[ \t]*(?::-|:=|=|:)[ \t]*|(?:["'],?)?[ \t]+(?:\\\n\s*)?)(?:(?:Bearer|Basic|Token) +)?`)
	// standIn is what stands where a secret would: a variable, a command's output, a placeholder or stars.
	standIn    = regexp.MustCompile(`^(?:\\?\$(?:[({]|\w+$)|<[A-Za-z]|[\x{E000}-\x{E003}…]|\*+$|\.\.\.$|%[sv]$)`)
	piecedWord = regexp.MustCompile(`^[\w.,:/+=@%-]+(?:(?:\\.|'[^']*'|"[^"]*")[\w.,:/+=@%-]*)+`)
	nextPair   = regexp.MustCompile(`,[\w.-]+=`)
	plainWord  = regexp.MustCompile(`^[a-z]+\.?$`)
	className  = regexp.MustCompile(`^[\w.]+LoginModule\b`)
)

var (
	unescape = strings.NewReplacer(`'\''`, "'", `\"`, `"`, `\\`, `\`, `\$`, "$")
	piece    = regexp.MustCompile(`\\(.)|'([^']*)'|"([^"]*)"`)
)

// value returns the secret as a program gets it.
func (s span) value(text string) string {
	if s.pieced {
		return piece.ReplaceAllString(text[s.from:s.to], "$1$2$3")
	}
	return unescape.Replace(text[s.from:s.to])
}

// marked returns the secrets that their name or their form gives away, in order. They may overlap.
func marked(text string) (spans []span) {
	for _, form := range forms {
		if !strings.Contains(text, form.hint) {
			continue
		}
		for _, at := range form.pattern.FindAllStringSubmatchIndex(text, -1) {
			spans = append(spans, span{from: at[2], to: at[3], name: form.name})
		}
	}
	offset := 0
	for line := range strings.Lines(text) {
		lower := strings.ToLower(line)
		if strings.ContainsAny(line, "=:-") && slices.ContainsFunc(hints, func(hint string) bool { return strings.Contains(lower, hint) }) {
			spans = append(spans, assigned(text, offset, offset+len(line))...)
		}
		offset += len(line)
	}
	return slices.DeleteFunc(spans, func(s span) bool {
		value := text[s.from:s.to]
		// What runs a command is shown, since the user approves what is listed.
		runs := (strings.Contains(value, "$(") || strings.Contains(value, "`")) && openQuote(text[max(s.from-longest, 0):s.from]) != '\''
		return value == "" || runs || isSwitch(value) || standIn.MatchString(value) || className.MatchString(value) || strings.HasPrefix(value, opening)
	})
}

// assigned returns the values of the names in one line that mark a secret. A value may stand on the next line.
func assigned(text string, from, to int) (spans []span) {
	const longestIndent = 80
	for _, at := range named.FindAllStringSubmatchIndex(text[from:min(to+longestIndent, len(text))], -1) {
		start, end := from+at[0], from+at[1]
		name, sign := text[start:from+at[3]], strings.Trim(text[from+at[4]:from+at[5]], " \t\n\\\"',")
		if start >= to || end == len(text) || sign == "" && (name[0] != '-' || strings.HasPrefix(strings.TrimLeft(text[end:], `"'`), "-")) || !marksSecret(name) {
			continue
		}
		before := text[from:start]
		if strings.HasSuffix(before, "(") && name == "secret" || sign != "=" && strings.ContainsAny(text[end:end+1], "{[|>") {
			continue
		}
		found := valueAt(text, end, before, sign == "=" && text[from+at[4]] == '=')
		// In a sentence, a colon is followed by more words.
		inSentence := strings.Trim(before, " \t-") != "" && strings.TrimRight(before, `"'`) == before
		if sign == ":" && found.from == end && inSentence && plainWord.MatchString(text[found.from:found.to]) {
			continue
		}
		found.name = strings.ToUpper(variable(name))
		spans = append(spans, found)
	}
	return spans
}

// valueAt returns the value that begins at an offset, without its quotes. Before is the line up to its name.
func valueAt(text string, from int, before string, joined bool) span {
	rest, _, _ := strings.Cut(text[from:min(from+longest, len(text))], "\n")
	if quote := before[max(len(before)-1, 0):]; joined && (quote == `"` || quote == "'") {
		// The quotes are around the name and the value together.
		return span{from: from, to: from + closing(rest, quote)}
	}
	for _, quote := range []string{`\"`, `'\''`, `''`, `"`, `'`} {
		if inner, quoted := strings.CutPrefix(rest, quote); quoted && !strings.HasPrefix(inner+" ", " ") {
			return span{from: from + len(quote), to: from + len(quote) + closing(inner, quote)}
		}
	}
	if word := piecedWord.FindString(rest); word != "" && openQuote(before) == 0 {
		return span{from: from, to: from + len(word), pieced: true}
	}
	ends := " \t\r'\"`;&|"
	if strings.LastIndex(before, "[") > strings.LastIndex(before, "]") {
		ends += "]"
	}
	if end := strings.IndexAny(rest, ends); end >= 0 {
		rest = rest[:end]
	}
	if at := nextPair.FindStringIndex(rest); at != nil {
		rest = rest[:at[0]]
	}
	return span{from: from, to: from + len(strings.TrimRight(rest, `,)}\`))}
}

// closing returns where a quote ends, or else the length of the text.
func closing(text, quote string) int {
	for i := 0; i < len(text); i++ {
		switch rest := text[i:]; {
		case quote == "'" && strings.HasPrefix(rest, `'\''`):
			i += 3
		case strings.HasPrefix(rest, quote):
			return i
		case quote == `"` && rest[0] == '\\':
			i++
		}
	}
	return len(text)
}
