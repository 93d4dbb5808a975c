package wiki

import (
	"bytes"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
)

// File is one that a page shows, or that its user supplies. It exists under its name in any folder.
type File struct {
	Name    string
	Content []byte
	// Line is where the page shows it, or 0 for the user's.
	Line int
	// Replaces is set if the page tells its reader to write it so, whatever the file held before.
	Replaces bool
}

// Show adds a file. One of the user's goes before any that the page shows under that name.
func (p *Page) Show(file File) {
	name := path.Base(file.Name)
	if shown := p.files[name]; len(shown) == 0 || shown[0].Line > 0 {
		if file.Line == 0 {
			shown = nil
		}
		p.files[name] = append(shown, file)
	}
}

// Mention notes a file that the prose names. If nothing else makes it, it is the plan that --generate has last proposed.
func (p *Page) Mention(name string) { p.mentioned[path.Base(name)] = true }

func (p *Page) has(name string) bool { return p.files[path.Base(name)] != nil }

// provide returns where a file is that a line is about to read. If the page has not written it, it is made as the page shows it.
func (s *Session) provide(dir, name string, line int) string {
	file, ours := s.scratch.locate(dir, name, false)
	if _, err := os.Lstat(file); !ours || err == nil {
		return file
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	shown, content := s.page.files[path.Base(name)], s.proposal
	later := slices.IndexFunc(shown, func(f File) bool { return f.Line > line })
	switch {
	case later < 0 && shown != nil:
		content = shown[len(shown)-1].Content
	case later > 0:
		content = shown[later-1].Content
	case content != nil && s.page.mentioned[path.Base(name)] && path.Ext(name) == ".json":
	case shown != nil:
		content = shown[0].Content
	default:
		return file
	}
	if write(file, content) == nil { // Reading the file reports the cause.
		s.provided[file] = content
	}
	return file
}

// forgetOutdated removes the files that the page shows anew between two lines, so that they are made again.
// What a command has written stays if the page only displays it, since that is one run's output.
func (s *Session) forgetOutdated(after, upTo int) {
	_ = filepath.WalkDir(s.scratch.Dir(), func(file string, entry fs.DirEntry, err error) error { // A file that cannot be reached stays.
		if err != nil || !entry.Type().IsRegular() {
			return nil //nolint:nilerr // The rest is still looked at.
		}
		for _, shown := range s.page.files[entry.Name()] {
			if shown.Line <= after || shown.Line > upTo {
				continue
			}
			given, provided := s.provided[file]
			if content, _ := os.ReadFile(file); shown.Replaces || provided && bytes.Equal(content, given) {
				_ = os.Remove(file)
			}
		}
		return nil
	})
}
