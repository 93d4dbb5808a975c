package text

import (
	"fmt"
	"regexp"
	"strings"
)

type integer interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64
}

// Number groups a count's digits in threes.
func Number[N integer](n N) string {
	digits := fmt.Sprintf("%d", n)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// plural returns the noun as it is written after the number n. The plural adds an s.
func plural[N integer](n N, noun string) string {
	if n == 1 {
		return noun
	}
	return noun + "s"
}

// Count returns a number with its noun, as in "1 broker" and "2,000 records".
func Count[N integer](n N, noun string) string { return Number(n) + " " + plural(n, noun) }

// List names the first few items, and counts the rest.
func List[T any](items []T, few int) string {
	names := make([]string, min(len(items), few))
	for i := range names {
		names[i] = fmt.Sprint(items[i])
	}
	if len(items) > few {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), len(items)-few)
	}
	return strings.Join(names, ", ")
}

// Named returns a noun with the first few items that it stands for, as in "brokers 2, 3".
func Named[T any](noun string, items []T) string {
	return plural(len(items), noun) + " " + List(items, 6)
}

// A leading = is left out because zsh expands it.
var plainWord = regexp.MustCompile(`^[\w@%+:,./-][\w@%+=:,./-]*$`)

// ShellQuote makes text one argument of a POSIX shell command. A word that needs no quotes gets none.
func ShellQuote(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// Strings returns named strings as plain ones.
func Strings[T ~string](words []T) []string {
	list := make([]string, len(words))
	for i, word := range words {
		list[i] = string(word)
	}
	return list
}
