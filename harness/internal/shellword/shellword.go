// Package shellword keeps text from being read as code by the scripts that Highwater writes.
package shellword

import "strings"

// Quote makes text one word of a POSIX shell.
func Quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
