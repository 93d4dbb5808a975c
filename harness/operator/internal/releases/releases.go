// Package releases knows which settings each line of Kafka has, and their defaults.
package releases

import (
	_ "embed"
	"strings"
	"sync"

	"highwater/model/scenario"
)

// table has a scope, a name and a default for each of scenario.KnownVersions on every line, with tabs between them.
// A test of package settings writes it from the releases' jars.
//
//go:embed settings.tsv
var table string

// absent stands in the table for a setting that a release lacks.
const absent = "(absent)"

// Scope is what a setting belongs to.
type Scope string

// The scopes.
const (
	Broker Scope = "broker"
	Topic  Scope = "topic"
)

var rows = sync.OnceValue(func() map[Scope]map[string][]string {
	all := map[Scope]map[string][]string{Broker: {}, Topic: {}}
	for line := range strings.Lines(table) {
		fields := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		all[Scope(fields[0])][fields[1]] = fields[2:]
	}
	return all
})

// Known reports whether any release has a setting.
func Known(scope Scope, name string) bool { return rows()[scope][name] != nil }

// Defaults returns the settings of a version's line, by name. A version past the newest gets the newest's.
func Defaults(scope Scope, version scenario.Version) map[string]string {
	column := 0
	for i, known := range scenario.KnownVersions() {
		if known.Line().Compare(version) <= 0 {
			column = i
		}
	}
	defaults := map[string]string{}
	for name, values := range rows()[scope] {
		if values[column] != absent {
			defaults[name] = values[column]
		}
	}
	return defaults
}
