package suites

import (
	"embed"
	"io/fs"
	"strings"
)

//go:embed runbooks/*.md
var runbooks embed.FS

// RunbookNames returns the names of the runbooks that come with Highwater, in order.
func RunbookNames() []string {
	entries, _ := fs.ReadDir(runbooks, "runbooks") // The folder is embedded.
	var names []string
	for _, entry := range entries {
		names = append(names, strings.TrimSuffix(entry.Name(), ".md"))
	}
	return names
}

// Runbook returns the Markdown of a runbook that comes with Highwater, if there is one of that name.
func Runbook(name string) (markdown []byte, found bool) {
	markdown, err := runbooks.ReadFile("runbooks/" + name + ".md")
	return markdown, err == nil
}
