package runbook

import (
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"

	"highwater/harness/runbook/internal/wiki"
)

var (
	fileName = regexp.MustCompile(`\w[\w.-]*\.(?:json|csv|txt|list|properties|config|conf)\b`)
	// catLine is a command that displays one file, with or without a prompt.
	catLine = regexp.MustCompile(`^\s*(?:\S*[$%>] +)?cat +([\w./~-]+)\s*$`)
	// writingWord tells a file that the reader is to write from one that a command has written.
	writingWord = regexp.MustCompile(`(?i)\b(edit|sav|creat|writ|chang|replac|updat|put|prepar)\w*`)
	// outputStart matches a block that begins as output does, and no command.
	outputStart = regexp.MustCompile(`^\s*(?:[A-Z][A-Za-z-]*:?[ \t]+[^=\s]|[{\[]\s*["{])`)
)

// isData reports whether a block that is marked as shell holds output or a file.
func isData(f fence) bool {
	return outputStart.MatchString(f.text) && !commandLine.MatchString(withoutPrompts(f.text))
}

// namedFile returns the file that a block which does not run shows, if its title or the text before it names one that it can be.
func namedFile(f fence) (wiki.File, bool) {
	names := fileName.FindAllString(f.prose+" "+f.info, -1)
	for _, name := range slices.Backward(names) {
		isJSON := json.Valid([]byte(f.text))
		fits := isJSON == (path.Ext(name) == ".json") && (isJSON || !slices.Contains([]string{"json", "yaml", "yml", "output", "highwater"}, f.language))
		if fits {
			replaces := strings.Contains(f.info, name) || writingWord.MatchString(f.prose)
			return wiki.File{Name: name, Content: []byte(f.text), Line: f.line, Replaces: replaces}, true
		}
	}
	return wiki.File{}, false
}

// displayed returns the files whose text follows a `cat` in a block of commands, and the block without that text.
func displayed(f fence) (files []wiki.File, commands string) {
	lines := strings.Split(f.text, "\n")
	for i, line := range lines {
		match := catLine.FindStringSubmatch(line)
		if match == nil {
			continue
		}
		rest := lines[i+1:]
		if sign := promptOf(line); sign != nil {
			if next := slices.IndexFunc(rest, sign.MatchString); next >= 0 {
				rest = rest[:next]
			}
		} else {
			rest = rest[:jsonLines(rest)]
		}
		// A file that the page has cut short is not all there.
		content := strings.TrimSpace(strings.Join(rest, "\n"))
		if content != "" && (path.Ext(match[1]) != ".json" || json.Valid([]byte(content))) {
			files = append(files, wiki.File{Name: match[1], Content: []byte(content + "\n"), Line: f.firstLine() + i})
		}
		clear(rest)
	}
	return files, strings.Join(lines, "\n")
}

// jsonLines returns how many of the first lines are one JSON object.
func jsonLines(lines []string) int {
	all := strings.Join(lines, "\n")
	decoder := json.NewDecoder(strings.NewReader(all))
	if !strings.HasPrefix(strings.TrimSpace(all), "{") || decoder.Decode(new(json.RawMessage)) != nil {
		return 0
	}
	return strings.Count(all[:decoder.InputOffset()], "\n") + 1
}
