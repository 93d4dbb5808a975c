package wiki

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"highwater/model/scenario"
)

// call lists what one call becomes. Input is its here-document.
func (l *lister) call(line int, text string, c call, input string) {
	planned, needs := confined(l.plan(c), mayBeOurs), input
	command := Command{Line: line, Text: text}
	switch p := planned.(type) {
	case nested:
		if p.text == "" {
			p.text, input = input, ""
		}
		if p.text != "" {
			l.script(line, text, p, input)
			return
		} else if p.host != "" {
			l.login = p.carrying(nil)
		}
	case forEach:
		if l.depth < maxDepth {
			l.within(line, l.carrier, nil, "", func() { l.call(line, text, p.with(p.given([]string{unknown})), "") })
		}
		return
	case builtin:
		if p.words[0] == "eval" {
			l.script(line, text, nested{call: c, text: strings.Join(p.words[1:], " "), params: l.variables["@"].List}, input)
			return
		}
		if needs += strings.Join(p.words, " "); p.words[0] == "read" || p.words[0] == "mapfile" || p.words[0] == "readarray" {
			for _, name := range p.words[1:] {
				l.variables.put(name, unknown)
			}
		} else if p.words[0] == "cd" {
			needs = ""
		}
	case program:
		command.Kafka, needs = p.kafka, needs+strings.Join(p.words(), " ")
		l.noteProgram(line, p)
	case fileCommand:
		needs = strings.Join(slices.Concat(p.sources, p.targets), " ")
		for _, name := range p.sources {
			l.useFile(line, name, false)
		}
		for _, name := range p.targets {
			l.useFile(line, name, true)
		}
	case Change:
		command.Assumes = p.assumes
		l.noteChange(p)
	case strategy:
		l.onDelete.Store(p.set, p.onDelete)
	case unclear:
		if needs = strings.Join(c.words, " ") + c.host; !missing.MatchString(needs) {
			l.problem(line, p.problem)
		}
	case leftOut:
		command.Kafka, command.MayChange, needs = p.kafka, !p.reads || p.mayWait, ""
	case pause, nodeLog, nothing:
	}
	for _, match := range missing.FindAllStringSubmatch(needs, -1) {
		l.problem(line, fmt.Sprintf("%s has no value: add --var %s=VALUE", show(match[0]), match[1]))
	}
	command.Action, command.Becomes = planned.describe()
	l.add(command)
}

func (l *lister) noteProgram(line int, run program) {
	for _, arg := range run.args {
		if arg.kind == fileToRead || arg.kind == fileToWrite {
			l.useFile(line, arg.file, arg.kind == fileToWrite)
		}
	}
	if run.tool {
		l.Tools, l.proposed = append(l.Tools, ToolCall{line, run}), l.proposed || slices.Contains(run.words(), "--generate")
	}
}

// useFile goes by a file's last name, since the listing does not follow folders.
func (l *lister) useFile(line int, file string, writes bool) {
	name := path.Base(file)
	known := l.written[name] || l.has(name) || l.proposed && l.mentioned[name] && path.Ext(name) == ".json"
	if !writes && !known && !slices.Contains(devices, file) && show(name) == name && !strings.ContainsAny(name, "*?[") && !l.written[unknown] {
		l.Missing = append(l.Missing, MissingFile{line, show(file)})
	}
	l.written[name], l.written[unknown] = true, l.written[unknown] || writes && varies(name)
}

func (l *lister) noteChange(change Change) {
	for _, roll := range append(scenario.ActionsOf[scenario.Roll](change.Steps), scenario.Roll{To: change.Version}) {
		if !roll.To.IsZero() {
			l.Versions = append(l.Versions, roll.To)
		}
	}
	for _, added := range scenario.ActionsOf[scenario.AddBroker](change.Steps) {
		l.AddBroker(added.ID)
	}
	ended, started := change.Nodes, change.Nodes
	switch {
	case change.Scale != nil:
		kept := min(change.Scale.Count, len(change.Nodes))
		ended, started = change.Nodes[kept:], change.Nodes[:kept]
		for _, id := range started {
			if !slices.Contains(l.controllers, id) {
				l.AddBroker(id)
			}
		}
	case change.Start:
		ended = nil
	case change.End == scenario.Stop || change.End == scenario.Kill:
		started = nil
	default:
		return
	}
	l.Stopped = append(slices.DeleteFunc(l.Stopped, func(id scenario.NodeID) bool { return slices.Contains(started, id) }), ended...)
}

// InSentence returns a command that stands in the prose, where it does not run. It reports false for text that is none, or that the setup ignores.
func (p *Page) InSentence(line int, text string) (Command, bool) {
	file, err := p.parse(markPlaceholders(text))
	if err != nil || p.Ignores(text) {
		return Command{}, false
	}
	// Listing it must leave the page as it is.
	apart := NewPage(p.setup, p.values, p.nodes)
	apart.brokers, apart.blocks = p.brokers, []*Block{{line: line, file: file}}
	listing := apart.List()
	command := Command{Line: line, Action: NotRehearsed, Text: text, Becomes: "it is in a sentence, and not in a block"}
	command.MayChange = slices.ContainsFunc(listing.Tools, func(c ToolCall) bool { return c.run.use.Changes })
	for _, c := range apart.blocks[0].Commands {
		command.Kafka = command.Kafka || c.Kafka
		command.MayChange = command.MayChange || c.MayChange || c.Action == Verb && !strings.HasPrefix(c.Becomes, "wait") || c.Action == NotRehearsed && len(listing.Problems) > 0
	}
	return command, command.Kafka || command.MayChange
}
