package wiki

import (
	"slices"
	"strings"

	"highwater/model/scenario"
)

// planMapped returns what the setup's `commands` make of a call, or nil if no pattern matches. The first that does counts.
func (p *Page) planMapped(c call) plan {
	if c.mapped {
		return nil
	}
	for _, mapping := range p.setup.Rehearsal.Commands {
		parameters, matches := mapping.Match(strings.Join(c.words, " "))
		switch all := strings.Join(parameters, " "); {
		case !matches:
			continue
		case mapping.Run != "":
			c.mapped = true
			return nested{call: c, text: mapping.Run, params: parameters}
		case !mapping.HasSteps():
			return ignored
		case missing.MatchString(all):
			return unclear{"it lacks a value"}
		case varies(all):
			return Change{becomes: "the setup's steps, for values that are known only when it runs"}
		}
		return p.planSteps(mapping, parameters)
	}
	return nil
}

var ignored = nothing{"the setup ignores it"}

// planSteps gives a step a node's id in place of its name.
func (p *Page) planSteps(mapping scenario.Mapping, parameters []string) plan {
	parameters = slices.Clone(parameters)
	for i, name := range parameters {
		if nodes, _ := p.resolve(aPod, []string{name}); nodes != nil {
			parameters[i] = scenario.NodeName(nodes[0])
		}
	}
	steps, err := mapping.Steps(p.setup, parameters)
	if err != nil {
		return unclear{err.Error()}
	}
	return Change{Steps: steps}
}

// Ignores reports whether the setup waives something that is no command of a block, such as a redirection or one in a sentence.
func (p *Page) Ignores(text string) bool {
	return p.planMapped(call{words: strings.Fields(text)}) == plan(ignored)
}
