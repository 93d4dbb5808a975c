package scenario

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"highwater/internal/secret"
)

// rewriter says what becomes of each kind of text that may hold a secret. No verdict rests on any of them.
type rewriter struct {
	password, variable, setting func(name, value string) string
	command, prose              func(string) string
}

// rewrite returns a copy, which shares no list of steps with the scenario.
func (s *Scenario) rewrite(r rewriter) *Scenario {
	c := *s
	c.Cluster.Security.Users = rewriteMap(s.Cluster.Security.Users, r.password)
	c.Cluster.Config, c.Cluster.ControllerConfig = rewriteMap(s.Cluster.Config, r.setting), rewriteMap(s.Cluster.ControllerConfig, r.setting)
	c.Topics, c.Steps = slices.Clone(s.Topics), slices.Clone(s.Steps)
	for i, topic := range c.Topics {
		c.Topics[i].Config = rewriteMap(topic.Config, r.setting)
	}
	for i, step := range c.Steps {
		step.Action, step.Note, step.Expect = r.action(step.Action), r.prose(step.Note), slices.Clone(step.Expect)
		for j, e := range step.Expect {
			step.Expect[j].Config = rewriteMap(e.Config, r.setting)
		}
		c.Steps[i] = step
	}
	c.Title, c.Description = r.prose(s.Title), r.prose(s.Description)
	return &c
}

func (r rewriter) action(action Action) Action {
	switch a := action.(type) {
	case App:
		a.Env = rewriteMap(a.Env, r.variable)
		a.Run = r.command(a.Run)
		return a
	case Feed:
		a.Run, a.Headers = r.command(a.Run), rewriteMap(a.Headers, r.setting)
		return a
	case Drain:
		a.Results = r.command(a.Results)
		return a
	case External:
		return External{r.prose(a.Description)}
	case Alter:
		a.Config = rewriteMap(a.Config, r.setting)
		return a
	case Roll:
		a.Config = rewriteMap(a.Config, r.setting)
		return a
	case CreateTopic:
		a.Config = rewriteMap(a.Config, r.setting)
		return a
	default:
		return action
	}
}

func rewriteMap[M ~map[string]string](values M, rewrite func(name, value string) string) M {
	rewritten := maps.Clone(values)
	for _, name := range slices.Sorted(maps.Keys(values)) {
		rewritten[name] = rewrite(name, values[name])
	}
	return rewritten
}

// ownVariable is a value under `env` that only passes on what Highwater tells an app.
var ownVariable = regexp.MustCompile(`^\$\{?(?:BOOTSTRAP|CA_FILE|CLIENT_PROPERTIES|INSTANCE)\}?$`)

// Hide adds the scenario's secrets to a set. It returns a copy that has (secret:NAME) in place of each of the set's, in its Source too.
func (s *Scenario) Hide(secrets *secret.Set) *Scenario {
	learn := func(text string) string {
		secrets.Learn(text)
		return text
	}
	r := rewriter{
		password: func(user, password string) string { return secrets.Add(strings.ToUpper(user)+"_PASSWORD", password) },
		variable: func(name, value string) string {
			if ownVariable.MatchString(value) {
				return value
			}
			return secrets.AddVariable(name, value)
		},
		setting: secrets.HideSetting, command: learn, prose: learn,
	}
	s.rewrite(r)
	r.command, r.prose = secrets.Hide, secrets.Hide
	hidden := s.rewrite(r)
	if s.Source == "" {
		return hidden
	}
	// The user's own text is kept, with its comments and the numbers of its lines, wherever it still says the same.
	hidden.Source = secrets.Hide(s.rewriteValues(r))
	want := Marshal(hidden)
	if hidden.Source == s.Source && bytes.Equal(want, Marshal(s)) {
		return hidden
	}
	if read, err := Parse(s.File, []byte(hidden.Source)); err != nil || !bytes.Equal(Marshal(read), want) {
		hidden.Source = string(want)
	}
	return hidden
}

// rewriteValues returns the source with new values under `users`, `env` and `config`, as far as each is within one line.
func (s *Scenario) rewriteValues(r rewriter) string {
	type edit struct {
		*node
		text string
	}
	var edits []edit
	var walk func(n *node, rewrite func(name, value string) string)
	walk = func(n *node, rewrite func(name, value string) string) {
		for _, item := range n.items {
			walk(item, nil)
		}
		for _, e := range n.entries {
			if rewrite != nil && e.value.kind == scalarNode {
				edits = append(edits, edit{e.value, rewrite(e.key.text, e.value.text)})
			}
			switch key := e.key.keyword(); {
			case key == "users" && n.label == "security":
				walk(e.value, r.password)
			case key == "env" && n.label == "app":
				walk(e.value, r.variable)
			case key == "config":
				walk(e.value, r.setting)
			default:
				walk(e.value, nil)
			}
		}
	}
	if root := s.reread(); root != nil {
		walk(root, nil)
	}
	// From the right, so that columns stay true. Aliases bring a value more than once.
	slices.SortFunc(edits, func(a, b edit) int { return cmp.Or(a.Line-b.Line, b.Column-a.Column) })
	lines := strings.Split(s.Source, "\n")
	for _, e := range slices.CompactFunc(edits, func(a, b edit) bool { return a.Position == b.Position }) {
		if e.text == e.node.text || e.Line > len(lines) {
			continue
		}
		line := []rune(lines[e.Line-1])
		column := min(e.Column-1, len(line))
		before, rest := string(line[:column]), string(line[column:])
		if written := cmp.Or(quotedScalar.FindString(rest), e.node.text); strings.HasPrefix(rest, written) {
			lines[e.Line-1] = before + strconv.Quote(e.text) + rest[len(written):]
		}
	}
	return strings.Join(lines, "\n")
}

var quotedScalar = regexp.MustCompile(`^(?:"(?:[^"\\]|\\.)*"|'(?:[^']|'')*')`)

// Reveal returns a copy in which each (secret:NAME) that a run needs has its value. The *Error that may come with it names all that are empty.
func (s *Scenario) Reveal(lookUp func(name string) string) (*Scenario, error) {
	missing := map[string]bool{}
	value := func(name string) string {
		found := lookUp(name)
		if found == "" {
			missing[name] = true
		}
		return found
	}
	whole := func(_, text string) string { return secret.Reveal(text, value) }
	revealed := s.rewrite(rewriter{
		password: whole, variable: whole, setting: whole,
		command: func(command string) string { return secret.RevealInCommand(command, value) },
		prose:   func(text string) string { return text },
	})
	if len(missing) > 0 {
		names := strings.Join(slices.Sorted(maps.Keys(missing)), ", ")
		return revealed, &Error{Position{File: s.File}, fmt.Sprintf("the scenario takes its secrets from the environment, which lacks some: set %s", names)}
	}
	for user, password := range revealed.Cluster.Security.Users {
		if !passwordPattern.MatchString(password) {
			return revealed, &Error{Position{File: s.File}, fmt.Sprintf(badPassword, user)}
		}
	}
	return revealed, nil
}
