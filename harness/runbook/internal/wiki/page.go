package wiki

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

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
	brokers, controllers []scenario.NodeID
	dynamic              bool
	nodes                map[string]scenario.NodeID
	// values are by valueName, and variables are those of them that the shell can hold, by the name that was given.
	values, variables map[string]string

	// needed has the variables that the page reads, and is true for those that have no default there.
	needed, assigned map[string]bool
	blocks           []*Block
}

// Block is one shell block. Page.List fills in its commands.
type Block struct {
	Commands []Command

	line int
	// file is nil if a shell cannot read the block, and unreadable then says why.
	file       *syntax.File
	unreadable string
}

// NewPage returns a page for a cluster. Nodes has the nodes whose names do not end in their ids.
func NewPage(cluster scenario.Cluster, values map[string]string, nodes map[string]scenario.NodeID) *Page {
	p := &Page{
		brokers: cluster.BrokerIDs(), controllers: cluster.ControllerIDs(), dynamic: cluster.Dynamic, nodes: nodes,
		values: map[string]string{}, variables: map[string]string{}, needed: map[string]bool{}, assigned: map[string]bool{},
	}
	for name, value := range values {
		if p.values[valueName(name)] = value; variableName.MatchString(name) {
			p.variables[name] = value
		}
	}
	return p
}

// AddBroker makes known a broker that the setup adds.
func (p *Page) AddBroker(id scenario.NodeID) { p.brokers = append(p.brokers, id) }

// Add appends a block whose first line is that line of the page.
func (p *Page) Add(line int, script string) *Block {
	block := &Block{line: line}
	file, err := p.parse(strings.Repeat("\n", line-1) + markPlaceholders(script))
	if err != nil {
		block.unreadable = err.Error()
	} else {
		block.file = file
		p.noteVariables(file)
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
