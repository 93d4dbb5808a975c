package operator

import (
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"

	"highwater/harness/operator/internal/manifest"
	"highwater/internal/input"
	"highwater/internal/text"
)

var manifestName = regexp.MustCompile(`(?i)\.(ya?ml|json)(\.gz)?$`)

// addFolder reads the manifests in a folder and below it, apart from hidden ones. It names the files of other kinds, and does not read them.
func (in *inputs) addFolder(files *opener, folder string) error {
	var passed []string
	found := false
	// The separator makes the walk follow a link to a folder.
	top := folder + string(filepath.Separator)
	err := filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		hidden := err == nil && path != top && strings.HasPrefix(entry.Name(), ".")
		switch {
		case err != nil:
			return cannotOpen(path, err)
		case hidden && entry.IsDir():
			return fs.SkipDir
		case hidden || entry.IsDir():
			return nil
		case !manifestName.MatchString(path):
			passed = append(passed, entry.Name())
			return nil
		}
		name, content, err := files.read(path, largeFile)
		if err != nil {
			return err
		}
		documents, err := manifest.Recognize(name, text.Unwrap(content))
		if err != nil || documents == nil {
			passed = append(passed, entry.Name())
			return err
		}
		found = true
		return in.definition.Add(name, documents)
	})
	if err == nil && !found {
		return input.Errorf(folder, 0, "this is a folder with no manifest of Strimzi's and no Compose file: give a file in it")
	}
	if passed != nil {
		in.assumptions = append(in.assumptions, "Not read, as they are no manifests: "+text.List(passed, 5)+". Name any that has a part of the cluster.")
	}
	return err
}
