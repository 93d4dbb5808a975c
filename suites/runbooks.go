package suites

import (
	"embed"
	"io/fs"
	"strings"
)

//go:embed runbooks/*.md runbooks/setups
var runbooks embed.FS

// RunbookNames returns the names of the runbooks that come with Highwater, in order.
func RunbookNames() []string {
	entries, _ := fs.ReadDir(runbooks, "runbooks") // The folder is embedded.
	var names []string
	for _, entry := range entries {
		if name, isPage := strings.CutSuffix(entry.Name(), ".md"); isPage {
			names = append(names, name)
		}
	}
	return names
}

// Runbook returns the Markdown of a runbook that comes with Highwater, if there is one of that name.
func Runbook(name string) (markdown []byte, found bool) {
	markdown, err := runbooks.ReadFile("runbooks/" + name + ".md")
	return markdown, err == nil
}

// RunbookSetup returns the scenario that brings the cluster and the incident, for a runbook that is a plain wiki page.
func RunbookSetup(name string) (yaml []byte, found bool) {
	yaml, err := runbooks.ReadFile("runbooks/setups/" + name + ".yaml")
	return yaml, err == nil
}
