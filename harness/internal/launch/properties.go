package launch

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"unicode/utf16"
)

// WriteProperties writes a file that java.util.Properties reads.
func WriteProperties(path string, properties map[string]string) error {
	var text strings.Builder
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		fmt.Fprintf(&text, "%s=%s\n", escape(key, " =:#!"), escape(properties[key], " "))
	}
	return os.WriteFile(path, []byte(text.String()), 0o644)
}

// escape writes text as java.util.Properties reads it from a stream, which it takes for Latin-1.
func escape(text, special string) string {
	var escaped strings.Builder
	for _, unit := range utf16.Encode([]rune(text)) {
		switch r := rune(unit); {
		case r < ' ' || r > '~':
			fmt.Fprintf(&escaped, `\u%04x`, unit)
		case r == '\\' || strings.ContainsRune(special, r):
			escaped.WriteString(`\` + string(r))
		default:
			escaped.WriteRune(r)
		}
	}
	return escaped.String()
}
