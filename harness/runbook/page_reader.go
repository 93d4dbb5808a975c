package runbook

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"highwater/harness/runbook/internal/wiki"
	"highwater/internal/input"
)

// played returns what tells whether a line is in one of the sections to play.
func (s Setup) played(r *reader) func(line int) bool {
	var sections []section
	for _, name := range s.Sections {
		found, err := r.doc.section(name)
		if sections = append(sections, found); err != nil {
			r.note(input.Errorf("--section", 0, "%s", printable(err.Error())))
		}
	}
	return func(line int) bool {
		return s.Sections == nil || slices.ContainsFunc(sections, func(s section) bool { return s.has(line) })
	}
}

// addFences takes the files from the whole page, and the blocks from the parts that are played.
func (s Setup) addFences(r *reader, played func(line int) bool) {
	for name, content := range s.Files {
		r.page.Show(wiki.File{Name: name, Content: content})
	}
	for _, name := range r.doc.mentioned {
		r.page.Mention(name)
	}
	for _, f := range r.doc.fences {
		var files []wiki.File
		commands := f
		files, commands.text = displayed(f)
		k, runs := kinds[f.language]
		switch {
		case !runs && slices.Contains(unlabelled, f.language) && (files != nil || commandLine.MatchString(withoutPrompts(f.text))):
			f, f.language = commands, "sh"
		case k == shellKind && !isData(f):
			f = commands
		case k == shellKind || !runs:
			if file, named := namedFile(f); named {
				files = []wiki.File{file}
			}
			if runs {
				f.language = "text"
			}
		}
		for _, file := range files {
			r.page.Show(file)
		}
		if _, runs := kinds[f.language]; played(f.line) && (runs || files == nil) {
			r.note(r.addPageFence(f))
		}
	}
}

// unlabelled are the languages under which a wiki may have commands, or anything else.
var unlabelled = []string{"", "text", "txt", "plain", "plaintext", "zsh", "terminal", "cmd", "none", "nohighlight", "highlight", "highlightjs"}

// addPageFence is forgiving where add is strict, since the page is not the user's to change.
func (r *reader) addPageFence(f fence) error {
	k, runs := kinds[f.language]

	if runs && k == shellKind && strings.TrimSpace(withoutPrompts(f.text)) == "" {
		return nil
	}
	if !runs && kafkaCommand.MatchString(f.text) && !slices.Contains(strings.Fields(f.options), "skip") {
		reason := "it is marked as " + cmp.Or(printable(f.language), "text")
		r.unplayed = append(r.unplayed, Command{Line: f.firstLine(), Action: NotRehearsed, Text: "the block", Becomes: reason, MayChange: true})
	}
	f.options = strings.Join(slices.DeleteFunc(strings.Fields(f.options), func(word string) bool { return !ownOption.MatchString(word) }), " ")
	return r.add(f)
}

// list finds what each command becomes, now that the whole page is known.
func (r *reader) list(played func(line int) bool) wiki.Listing {
	listing := r.page.List()
	for _, problem := range listing.Problems {
		r.note(r.errorf(problem.Line, "%s", printable(problem.Message)))
	}
	for _, s := range r.doc.inline {
		if command, is := r.page.InSentence(s.line, s.text); is && played(s.line) {
			command.MayChange = command.MayChange && !r.onlyMentions(s.text)
			r.unplayed = append(r.unplayed, commandsOf([]wiki.Command{command}, r.secrets)...)
		}
	}
	r.versions, r.tools, r.Commands = listing.Versions, listing.Tools, slices.Clone(r.unplayed)
	for _, file := range listing.Missing {
		name := r.secrets.Hide(file.Name)
		r.Missing = append(r.Missing, name)
		r.Warnings = append(r.Warnings, fmt.Sprintf("Line %d reads %s, which the page neither shows nor writes: add --file %s=PATH.", file.Line, name, path.Base(name)))
	}
	for i, block := range r.Blocks {
		if block.listed != nil {
			r.Blocks[i].shown = commandsOf(block.listed.Commands, r.secrets)
			r.Blocks[i].Commands, r.Commands = r.secrets.Hide(block.Commands), append(r.Commands, r.Blocks[i].shown...)
		}
	}
	slices.SortStableFunc(r.Commands, func(a, b Command) int { return cmp.Compare(a.Line, b.Line) })
	return listing
}

// onlyMentions reports whether a command in a sentence speaks of one, and is no further thing to do: it is cut short, or a block has all its words.
func (r *reader) onlyMentions(command string) bool {
	return strings.Contains(command, "...") || strings.Contains(command, "…") || slices.ContainsFunc(r.Blocks, func(b Block) bool {
		return !slices.ContainsFunc(strings.Fields(command), func(word string) bool { return !strings.Contains(b.script.Text, path.Base(word)) })
	})
}

var (
	ownOption    = regexp.MustCompile(`^(skip|incident|diagnosis|fix|rollback|regex|absent|timeout=.*)$`)
	kafkaCommand = regexp.MustCompile(`\b(kafka-[a-z-]+(\.sh)?|kcat|kafkacat)\s+(\\\s+)?([a-z-]+ +)?--?[a-zA-Z]`)
	commandLine  = regexp.MustCompile(`(?m)(^|[;&|]|\$\(|\b(do|then|if|while|until|watch( -n ?\d+)?) )\s*((\S*/)?` + kafkaCommand.String() +
		`|(sudo|ssh|kubectl|oc|docker|docker-compose|systemctl|journalctl|aws|scp) |(echo|printf) .*> *\S+\.(json|properties)\s*$)`)
)
