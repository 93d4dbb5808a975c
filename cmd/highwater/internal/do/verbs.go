// Package do turns a command line into a step of a scenario, and says how the step went.
package do

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"highwater/model/scenario"
)

// keyShape is a key of the scenario format, as its JSON Schema has it. A new verb or key thus needs no code here.
type keyShape struct {
	Description string              `json:"description"`
	Type        string              `json:"type"`
	AnyOf       []keyShape          `json:"anyOf"`
	Items       *keyShape           `json:"items"`
	Properties  map[string]keyShape `json:"properties"`
}

// as returns the alternative of a type, or nil.
func (s keyShape) as(kind string) *keyShape {
	if s.Type == kind {
		return &s
	}
	for _, alternative := range s.AnyOf {
		if found := alternative.as(kind); found != nil {
			return found
		}
	}
	return nil
}

// checkVerb stands for a step that has no verb.
const checkVerb = "check"

// Send takes a command's step as YAML, or else what is wrong with its command line.
type Send func(cmd *cobra.Command, step string, wrong error) error

// Commands returns a command for each verb.
func Commands(send Send) []*cobra.Command {
	var file keyShape
	if err := json.Unmarshal(scenario.Schema(), &file); err != nil {
		panic(err)
	}
	keys := file.Properties["steps"].Items.Properties
	keys[checkVerb] = keyShape{Description: "Does nothing, and checks --expect.", Type: "null"}
	var commands []*cobra.Command
	verbs := append(scenario.Verbs(), checkVerb)
	common := maps.Clone(keys)
	for _, name := range verbs {
		maps.DeleteFunc(common, func(key string, _ keyShape) bool {
			return key == name || slices.Contains(scenario.UsageOf(name).Beside, key)
		})
	}
	for _, name := range verbs {
		shape := keys[name]
		v := verbCommand{name: name, Usage: scenario.UsageOf(name), shape: shape, keys: maps.Clone(common), given: map[string]*[]string{}}
		for _, key := range v.Beside {
			v.keys[key] = keys[key]
		}
		// A target may be a map too, but `rack:NAME` says the same.
		if form := shape.as("object"); form != nil && shape.as("array") == nil {
			v.own = form.Properties
			maps.Copy(v.keys, v.own)
		}
		commands = append(commands, v.command(send))
	}
	return commands
}

type verbCommand struct {
	scenario.Usage
	name  string
	shape keyShape
	// own are the keys that go inside the verb, and keys are those and the step's.
	own, keys map[string]keyShape
	given     map[string]*[]string
}

func dashed(name string) string { return strings.ReplaceAll(strings.ToLower(name), "_", "-") }

func (v verbCommand) command(send Send) *cobra.Command {
	cmd := &cobra.Command{
		Use: strings.TrimSpace(dashed(v.name) + " " + v.arguments()), Short: v.shape.Description,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := v.placePaths(); err != nil {
				return err
			}
			text, err := v.step(args)
			return send(cmd, text, err)
		},
	}
	if dashed(v.name) != v.name {
		cmd.Aliases = []string{v.name}
	}
	cmd.Flags().SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName { return pflag.NormalizedName(dashed(name)) })
	for key, shape := range v.keys {
		v.given[key] = new([]string)
		flag := cmd.Flags().VarPF(keyFlag{v.given[key], shape}, key, "", shape.Description)
		if shape.Type == "boolean" {
			flag.NoOptDefVal = "true"
		}
	}
	return cmd
}

// placePaths makes a file, and the folder of a command, absolute, since the cluster's own process may be in another.
func (v verbCommand) placePaths() error {
	if scenario.TraitsOf(v.name)&scenario.OfApps == 0 {
		return nil
	}
	for key, path := range map[string]string{"run": "dir", "results": "dir", "file": "file"} {
		if v.given[key] == nil || *v.given[key] == nil || len(*v.given[path]) > 1 {
			continue
		}
		absolute, err := filepath.Abs(cmp.Or(*v.given[path]...))
		if err != nil {
			return err
		}
		*v.given[path] = []string{absolute}
	}
	return nil
}

func (v verbCommand) arguments() string {
	switch {
	case v.Key != "" || v.Default != "":
		return "[" + strings.ToUpper(v.Key) + v.Default + "]"
	case v.shape.as("array") != nil:
		return "TARGET..."
	}
	return v.Value
}

// keyFlag gathers every use of a flag.
type keyFlag struct {
	words *[]string
	shape keyShape
}

func (f keyFlag) String() string { return strings.Join(*f.words, " ") }

func (f keyFlag) Set(word string) error {
	*f.words = append(*f.words, word)
	return nil
}

func (f keyFlag) Type() string {
	switch list := f.shape.as("array"); {
	case f.shape.Type == "boolean":
		return "bool"
	case f.shape.Type == "object":
		return "NAME=VALUE"
	case list != nil && list.Items.Type == "object":
		return "YAML"
	case list != nil:
		return "LIST"
	}
	return "VALUE"
}

// step writes the command line as one step. All but --expect is quoted, so that no value is taken for YAML.
func (v verbCommand) step(args []string) (string, error) {
	var inside, beside []string
	for _, key := range slices.Sorted(maps.Keys(v.keys)) {
		words, value := *v.given[key], ""
		if key == v.Key && len(args) > 0 {
			if key == "values" && words == nil {
				value = yamlList(quoteEach(args))
			}
			words, args = append(words, args...), nil
		}
		if words == nil {
			continue
		}
		if value == "" {
			var err error
			if value, err = keyValue(key, v.keys[key], words); err != nil {
				return "", err
			}
		}
		if _, own := v.own[key]; own {
			inside = append(inside, key+": "+value)
		} else {
			beside = append(beside, key+": "+value)
		}
	}
	value, err := v.value(inside, args)
	if v.name != checkVerb {
		beside = slices.Insert(beside, 0, v.name+": "+value)
	}
	return yamlMap(beside), err
}

// value returns what follows the verb, from its keys and from the arguments that stand for none.
func (v verbCommand) value(inside, args []string) (string, error) {
	switch {
	case len(args) > 0 && (v.arguments() == "" || inside != nil):
		return "", fmt.Errorf("%s takes no argument %q here: see `highwater do %[1]s --help`", dashed(v.name), args[0])
	case len(args) > 0 && v.shape.as("array") != nil:
		return keyValue(v.name, v.shape, args)
	case len(args) > 0:
		return strconv.Quote(strings.Join(args, " ")), nil
	case v.Default != "" && inside == nil:
		return v.Default, nil
	case v.own == nil && v.name != checkVerb:
		return "", fmt.Errorf("%s needs an argument: `highwater do %[1]s %s`", dashed(v.name), v.arguments())
	}
	return yamlMap(inside), nil
}

// keyValue writes the words that were given for a key in the key's shape.
func keyValue(key string, shape keyShape, words []string) (string, error) {
	var parts []string
	switch list := shape.as("array"); {
	case key == "expect":
		for _, word := range words {
			if !strings.HasPrefix(strings.TrimSpace(word), "{") {
				word = "{" + word + "}"
			}
			parts = append(parts, word)
		}
		return yamlList(parts), nil
	case shape.Type == "object":
		for _, word := range words {
			name, value, found := strings.Cut(word, "=")
			if !found {
				return "", fmt.Errorf("--%s %s: write NAME=VALUE", dashed(key), word)
			}
			parts = append(parts, strconv.Quote(name)+": "+strconv.Quote(value))
		}
		return yamlMap(parts), nil
	case list != nil && list.Items.Type == "array":
		for _, word := range words {
			parts = append(parts, yamlList(splitList(word)))
		}
		return yamlList(parts), nil
	case list != nil && key == "values":
		return yamlList(quoteEach(strings.Split(strings.Join(words, ","), ","))), nil
	case list != nil:
		if parts = splitList(strings.Join(words, ",")); len(parts) == 1 && shape.Type != "array" {
			return parts[0], nil
		}
		return yamlList(parts), nil
	case len(words) > 1:
		return "", fmt.Errorf("%s is given more than once (%s): keep one", dashed(key), strings.Join(quoteEach(words), ", "))
	}
	return strconv.Quote(words[0]), nil
}

// splitList reads 1,2 and [1, 2] alike, and quotes each item.
func splitList(text string) []string {
	var items []string
	for item := range strings.SplitSeq(strings.Trim(text, "[] "), ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, strconv.Quote(item))
		}
	}
	return items
}

func quoteEach(words []string) []string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = strconv.Quote(word)
	}
	return quoted
}

func yamlList(items []string) string  { return "[" + strings.Join(items, ", ") + "]" }
func yamlMap(entries []string) string { return "{" + strings.Join(entries, ", ") + "}" }
