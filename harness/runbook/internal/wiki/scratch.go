package wiki

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"highwater/harness/internal/proctree"
)

// devices are the files outside the scratch folder that any command may name.
var devices = []string{"/dev/null", "/dev/stdin", "/dev/stdout", "/dev/stderr"}

// scratch is the folder that holds every file of a rehearsal. Nothing that runs there can make a link out of it.
type scratch struct {
	*proctree.Folder
	// readable are the cluster's files, such as its logs, which a page may read where they are.
	readable []string
}

func newScratch() (scratch, error) {
	folder, err := proctree.NewFolder("highwater-rehearsal-")
	if err != nil {
		return scratch{}, err
	}
	s := scratch{Folder: folder}
	if err := errors.Join(os.Mkdir(s.home(), 0o700), os.Mkdir(s.tmp(), 0o700)); err != nil {
		return scratch{}, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s scratch) home() string { return filepath.Join(s.Dir(), "home") }
func (s scratch) tmp() string  { return filepath.Join(s.Dir(), "tmp") }

// inTmp returns the part of a clean path from /tmp on, if it is there.
func inTmp(file string) string {
	if file = strings.TrimPrefix(file, "/var"); file == "/tmp" || strings.HasPrefix(file, "/tmp/") {
		return file
	}
	return ""
}

// locate returns where a file is that a command in dir names, and false if that is not the rehearsal's to use.
func (s scratch) locate(dir, name string, write bool) (string, bool) {
	file := filepath.Clean(name)
	if !filepath.IsAbs(file) {
		file = filepath.Join(dir, file)
	}
	switch {
	case nodeSettings.MatchString(file):
		return "", false
	case write && file == "/dev/stdin":
		// On Linux this would open the input's file anew, which may be one that is only to be read.
		return "", false
	case strings.HasPrefix(file, s.Dir()+"/"), slices.Contains(devices, file), !write && slices.Contains(s.readable, file):
		return file, true
	case filepath.IsAbs(name) && inTmp(file) != "":
		return filepath.Join(s.Dir(), inTmp(file)), true
	case filepath.IsAbs(name) && documentName.MatchString(file):
		return filepath.Join(s.Dir(), "root", file), true
	}
	return "", false
}

// documentName matches the files that Kafka's tools take. Those that a page keeps in other folders of its machines map into the scratch folder too.
var documentName = regexp.MustCompile(`\.(json|csv)$`)

// nodeSettings matches a node's own file, which no folder makes the page's.
var nodeSettings = regexp.MustCompile(`(^|/)(server|broker|controller|kafka|meta)\.properties$`)

// tidy takes the scratch folder out of a message.
func (s scratch) tidy(message string) string {
	return strings.NewReplacer(s.home()+"/", "", s.Dir()+"/root", "", s.Dir(), "").Replace(message)
}
