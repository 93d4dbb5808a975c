// Package suites holds the catalogue of scenarios, and the Ginkgo suites that play it on real Kafka.
package suites

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"highwater/model/judge"
	"highwater/model/scenario"
	"highwater/model/trace"
)

//go:embed scenarios/*.yaml regressions/*.yaml
var files embed.FS

// Catalogue returns the scenarios that come with Highwater, by name. Each one's File is its name.
func Catalogue() ([]*scenario.Scenario, error) { return embedded("scenarios") }

// Regressions returns the scenarios of Kafka's known bugs. Each expects what a sound Kafka does, and so fails on the releases that have its bug.
func Regressions() ([]*scenario.Scenario, error) { return embedded("regressions") }

func embedded(folder string) ([]*scenario.Scenario, error) {
	entries, err := files.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	var all []*scenario.Scenario
	for _, entry := range entries {
		s, err := fromCatalogue(strings.TrimSuffix(entry.Name(), ".yaml"))
		if err != nil {
			return nil, err
		}
		all = append(all, s)
	}
	return all, nil
}

func fromCatalogue(name string) (*scenario.Scenario, error) {
	text, err := files.ReadFile("scenarios/" + name + ".yaml")
	if err != nil {
		text, err = files.ReadFile("regressions/" + name + ".yaml")
	}

	if err != nil {
		return nil, err
	}
	return scenario.Parse(name, text)
}

// Find reads scenario files, the scenario files in folders, and catalogue scenarios by name. A file comes before a name.
// Each scenario is returned once. Every error is a *scenario.Error.
func Find(names ...string) ([]*scenario.Scenario, error) {
	var all []*scenario.Scenario
	for _, name := range names {
		found, err := find(name)
		if err != nil {
			return nil, err
		}
		for _, s := range found {
			switch i := slices.IndexFunc(all, func(other *scenario.Scenario) bool { return sameFolder(other.Name, s.Name) }); {
			case i < 0:
				all = append(all, s)
			case !strings.EqualFold(all[i].Name, s.Name):
				return nil, problem(s.File, "its results would replace those of %s; give one of them a `name` that differs in its letters or digits", all[i].File)
			case all[i].Source != s.Source:
				return nil, problem(s.File, "the name %s is also that of %s; give one of them another `name`", s.Name, all[i].File)
			}
		}
	}
	return all, nil
}

// sameFolder reports whether runs of two scenarios would be saved in one folder, on a file system that ignores case.
func sameFolder(a, b string) bool {
	return strings.EqualFold(judge.RunID(a, trace.Setup{}), judge.RunID(b, trace.Setup{}))
}

func problem(file, format string, args ...any) error {
	return &scenario.Error{Position: scenario.Position{File: file}, Message: fmt.Sprintf(format, args...)}
}

func find(name string) ([]*scenario.Scenario, error) {
	info, statErr := os.Stat(name)
	if statErr == nil && !info.IsDir() {
		s, err := scenario.ReadFile(name)
		return []*scenario.Scenario{s}, err
	}
	if statErr == nil {
		if found, err := findIn(name); found != nil || err != nil {
			return found, err
		}
	}
	if s, err := fromCatalogue(strings.ToLower(name)); err == nil {
		return []*scenario.Scenario{s}, nil
	}
	switch {
	case statErr == nil:
		return nil, problem(name, "this folder has no .yaml or .yml file; `highwater init` writes one to start from")
	case errors.Is(statErr, fs.ErrNotExist):
		return nil, problem(name, "there is no such file, folder or catalogue scenario; %s`highwater list` shows the catalogue", suggestion(name))
	}
	return nil, problem(name, "%v", errors.Unwrap(statErr))
}

// suggestion names the one catalogue scenario that a name is part of, apart from its extension and its separators.
func suggestion(name string) string {
	part := strings.NewReplacer("_", "-", " ", "-").Replace(strings.ToLower(strings.TrimSuffix(name, filepath.Ext(name))))
	// A name that is no valid pattern matches nothing.
	if paths, _ := fs.Glob(files, "*/*"+part+"*.yaml"); len(paths) == 1 {
		return "did you mean " + strings.TrimSuffix(filepath.Base(paths[0]), ".yaml") + "? "
	}
	return ""
}

// findIn leaves out hidden files and folders, such as editors' backups and .github.
func findIn(folder string) ([]*scenario.Scenario, error) {
	var found []*scenario.Scenario
	err := fs.WalkDir(os.DirFS(folder), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return problem(filepath.Join(folder, path), "%v", errors.Unwrap(err))
		}
		hidden := path != "." && strings.HasPrefix(entry.Name(), ".")
		if hidden && entry.IsDir() {
			return fs.SkipDir
		}
		if extension := strings.ToLower(filepath.Ext(path)); hidden || entry.IsDir() || extension != ".yaml" && extension != ".yml" {
			return nil
		}
		s, err := scenario.ReadFile(filepath.Join(folder, path))
		found = append(found, s)
		return err
	})
	return found, err
}
