package runbook

import (
	"fmt"
	"slices"
	"strings"

	"highwater/internal/text"
)

// Listing returns all that a rehearsal would do, for a person to approve.
func (b *Runbook) Listing() string {
	var page strings.Builder
	page.WriteString(printable(strings.TrimSuffix(b.Name+": "+b.Title, ": ")) + "\n")
	for i, block := range b.Blocks {
		if i == 0 || block.Stage != b.Blocks[i-1].Stage {
			fmt.Fprintf(&page, "\n%s\n", block.Stage.heading())
		}
		block.list(&page)
	}
	if len(b.unplayed) > 0 {
		page.WriteString("\nOutside the blocks\n")
		listCommands(&page, b.unplayed)
	}
	if len(b.NotRun) > 0 {
		fmt.Fprintf(&page, "\n%s\n", notRun(b.NotRun))
	}
	for _, warning := range b.Warnings {
		fmt.Fprintf(&page, "\nWarning: %s\n", printable(warning))
	}
	if b.page != nil {
		count := map[Action]int{}
		for _, command := range b.Commands {
			count[command.Action]++
		}
		fmt.Fprintf(&page, "\nOf %s, %d run (|), %d become verbs (-) and %d are not rehearsed (x).\n",
			text.Count(len(b.Commands), "command"), count[Run], count[Verb], count[NotRehearsed])
	}
	if slices.ContainsFunc(b.Commands, func(c Command) bool { return c.MayChange }) {
		page.WriteString("Those marked ! may change the cluster, so a rehearsal that comes to one exits 5 at best.\nSay what they do under `commands` in the setup.\n")
	}
	return page.String()
}

func listRow(page *strings.Builder, label, sign, text string) {
	fmt.Fprintf(page, "  %-9s %s %s\n", label, sign, printable(text))
}

func (b Block) place() string {
	if b.File != "" {
		return "setup"
	}
	return fmt.Sprintf("line %d", b.Line)
}

func (b Block) list(page *strings.Builder) {
	label := b.place()
	row := func(sign, text string) {
		listRow(page, label, sign, text)
		label = ""
	}
	if !b.isShell() && len(b.Steps) == 0 {
		row("-", "start the cluster")
	}
	for _, step := range b.Steps {
		row("-", step)
	}
	if b.listed != nil {
		listCommands(page, b.shown)
		label = ""
	} else {
		for line := range strings.Lines(b.Commands) {
			row("|", strings.TrimSuffix(line, "\n"))
		}
	}
	for _, line := range b.output {
		row("?", line.String())
	}
}

func listCommands(page *strings.Builder, commands []Command) {
	for i, command := range commands {
		label := fmt.Sprintf("line %d", command.Line)
		if i > 0 && commands[i-1].Line == command.Line {
			label = ""
		}
		switch command.Action {
		case Run:
			listRow(page, label, "|", command.Becomes)
		case Verb:
			listRow(page, label, "-", command.Becomes+", for "+text.Clip(command.Text, 60))
			if command.Assumes != "" {
				listRow(page, "", " ", "  It is assumed that "+command.Assumes+".")
			}
		case NotRehearsed:
			listRow(page, label, "x", text.Clip(command.Text, 66))
			listRow(page, "", map[bool]string{true: "!", false: " "}[command.MayChange], "  "+command.Becomes)
		}
	}
}

func (s Stage) heading() string { return strings.ToUpper(string(s[:1])) + string(s[1:]) }
