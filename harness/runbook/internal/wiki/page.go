package wiki

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"

	"highwater/model/scenario"
)

// maxBrackets bounds the depth of the parser's recursion, and maxDepth that of functions and nested shells in a listing.
const (
	maxBrackets = 2000
	maxDepth    = 16
)

// Page is the shell blocks of one page, with what the user has said about them.
type Page struct {
	setup                *scenario.Scenario
	brokers, controllers []scenario.NodeID
	dynamic              bool
	disks                int
	nodes                map[string]scenario.NodeID
	// values are by valueName, and variables are those of them that the shell can hold, by the name that was given.
	values, variables map[string]string
	// files has each version of a file in the page's order, and mentioned those that its prose names.
	files     map[string][]File
	mentioned map[string]bool
	// onDelete has the sets that restart a pod only when it is deleted, as far as the listing or the rehearsal has got.
	onDelete sync.Map

	// needed has the variables that the page reads, and is true for those that have no default there.
	needed, assigned map[string]bool
	blocks           []*Block
	// wrappers is true for each function that isWrapper, and callers has the places at which they are called.
	wrappers map[string]bool
	callers  []syntax.Pos
}

// Block is one shell block. Page.List fills in its commands.
type Block struct {
	Commands []Command

	line, last int
	// typed is set unless the block is a script, which begins with #!.
	typed bool
	// file is nil if a shell cannot read the block, and unreadable then says why.
	file       *syntax.File
	unreadable string
}

// NewPage returns a page for a setup. Nodes has the nodes whose names do not tell their ids.
func NewPage(setup *scenario.Scenario, values map[string]string, nodes map[string]scenario.NodeID) *Page {
	cluster := setup.Cluster
	p := &Page{
		setup: setup, brokers: cluster.BrokerIDs(), controllers: cluster.ControllerIDs(), dynamic: cluster.Dynamic, disks: cluster.Disks, nodes: nodes,
		values: map[string]string{}, variables: map[string]string{}, needed: map[string]bool{}, assigned: map[string]bool{},
		files: map[string][]File{}, mentioned: map[string]bool{}, wrappers: map[string]bool{},
	}
	for name, value := range values {
		if p.values[valueName(name)] = value; variableName.MatchString(name) {
			p.variables[name] = value
		}
	}
	return p
}

// AddBroker makes known a broker that the setup or the page adds.
func (p *Page) AddBroker(id scenario.NodeID) {
	if !slices.Contains(p.brokers, id) {
		p.brokers = append(slices.Clip(p.brokers), id)
	}
}

// Add appends a block whose first line is that line of the page.
func (p *Page) Add(line int, script string) *Block {
	block := &Block{line: line, last: line + strings.Count(script, "\n"), typed: !strings.HasPrefix(strings.TrimSpace(script), "#!")}
	file, err := p.parse(strings.Repeat("\n", line-1) + markPlaceholders(script))
	if err != nil {
		block.unreadable = err.Error()
	} else {
		block.file = file
		p.noteVariables(file)
		p.markCallers(file)
	}
	p.blocks = append(p.blocks, block)
	return block
}

func (p *Page) parse(script string) (*syntax.File, error) {
	if strings.Count(script, "(")+strings.Count(script, "{") > maxBrackets {
		return nil, fmt.Errorf("it has more than %d brackets, which is the limit", maxBrackets)
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if failure, ok := errors.AsType[syntax.ParseError](err); ok {
		return nil, fmt.Errorf("a shell cannot read it (%s)", show(failure.Text))
	} else if err != nil {
		return nil, errors.New("bash cannot read it")
	}
	p.fill(file)
	return file, nil
}

var logVariable = regexp.MustCompile(`^LOG_C?\d+$`)

// environment returns the user's variables, and a mark for each that the page needs and nobody sets.
func (p *Page) environment() map[string]string {
	env := maps.Clone(p.variables)
	for name, needed := range p.needed {
		if value, given := p.values[valueName(name)]; given {
			env[name] = value
		} else if needed && !p.assigned[name] && !slices.Contains(provided, name) && !logVariable.MatchString(name) {
			env[name] = missingFrom + name + missingTo
		}
	}
	return env
}

func (b *Block) hasVerb(from, to uint) bool {
	return slices.ContainsFunc(b.Commands, func(c Command) bool { return c.Action == Verb && int(from) <= c.Line && c.Line <= int(to) })
}
