package scenario

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"highwater/internal/text"
)

// ReadFile reads the scenario at path. Any error is an *Error.
func ReadFile(path string) (*Scenario, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, unreadable(path, err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if err != nil {
		return nil, unreadable(path, err)
	}
	return Parse(path, data)
}

func unreadable(path string, err error) *Error {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	return &Error{Position{File: path}, fmt.Sprintf("%v: give the path of a readable scenario file", err)}
}

// Parse reads a scenario, fills in its defaults and checks all that can be known without playing it.
// File is used in errors and as the default name. Any error is an *Error.
func Parse(file string, data []byte) (*Scenario, error) { return ParseAt(file, 1, data) }

// ParseAt is Parse for a block that starts at firstLine of another file.
// The scenario's Source starts with empty lines, so that its lines keep their numbers.
func ParseAt(file string, firstLine int, data []byte) (_ *Scenario, err error) {
	defer catch(&err)
	source := cleanSource(file, firstLine, data)
	s := readScenario(readYAML(file, source))
	s.File, s.Source = file, source
	return s, nil
}

// ParseSteps reads one step or a list of steps, from firstLine of file, as if they followed the
// scenario's own. It does not change the scenario. Any error is an *Error.
func (s *Scenario) ParseSteps(file string, firstLine int, data []byte) (_ []Step, err error) {
	defer catch(&err)
	root := readYAML(file, cleanSource(file, firstLine, data))
	root.label = "a step"
	r := newReader(s)
	for _, step := range s.Steps {
		r.follow(step, func() []Expectation { return step.Expect })
	}
	return r.steps(root.oneOrMore(), len(s.Steps)), nil
}

func cleanSource(file string, firstLine int, data []byte) string {
	firstLine = max(firstLine, 1)
	if len(data) > maxFileBytes {
		Position{file, firstLine, 1}.fail("the file is larger than %d MiB, which is the limit: split the scenario", maxFileBytes>>20)
	}
	clean, _ := text.Clean(bytes.NewReader(data)) // Reading from memory cannot fail.
	return strings.Repeat("\n", firstLine-1) + text.Unwrap(clean)
}

func readScenario(root *node) *Scenario {
	checkFormatVersion(root)
	f := root.fields(fileForm)
	s := &Scenario{
		Name:        optional(f.get("name"), (*node).scenarioName, nameOfFile(root.File)),
		Title:       f.text("title"),
		Description: f.text("description"),
		Tags:        optional(f.get("tags"), (*node).tags, nil),
		Requires:    optional(f.get("requires"), (*node).condition, Condition{}),
		Bug:         optional(f.get("bug"), (*node).bug, nil),
		Claims:      optional(f.get("claims"), (*node).claims, nil),
		Cluster:     f.orEmpty("cluster").cluster(),
	}
	r := newReader(s)
	s.Topics = r.initialTopics(f.orEmpty("topics"))
	r.firstTopics = len(r.topicNames)
	s.Steps = r.steps(f.orEmpty("steps").list("`- kill: 3`"), 0)
	if after := f.orEmpty("after").list("`- expect: {drained: 3}`"); len(after) > 0 {
		page := Step{Position: f.get("after").Position, Action: External{thePage}}
		r.follow(page, func() []Expectation { return nil })
		s.Steps = slices.Concat(s.Steps, []Step{page}, r.steps(after, len(s.Steps)+1))
	}
	s.Rehearsal = readRehearsal(f, s)
	if s.Steps == nil && s.Topics == nil && f.get("cluster") == nil {
		root.fail("the scenario has no steps, topics or cluster: `highwater init` writes one to start from")
	}
	return s
}

// checkFormatVersion comes before the other keys, which a newer format may have added to.
func checkFormatVersion(root *node) {
	for _, e := range root.entries {
		if e.key.keyword() != "version" {
			continue
		}
		if !e.value.isNumber() {
			e.value.fail("version is that of the file format: write %d, or choose a Kafka with --kafka or cluster.kafka", formatVersion)
		}
		if v := e.value.number(1, math.MaxInt64); v > formatVersion {
			e.value.fail("the file is of format version %d, and this Highwater reads version %d: upgrade Highwater", v, formatVersion)
		}
	}
}

var (
	folderName    = regexp.MustCompile(`^[\pL\pN_](?:[\pL\pM\pN_.+= -]*[\pL\pM\pN_+=-])?$`)
	unsafeInNames = regexp.MustCompile(`[^\pL\pM\pN_.+=-]+`)
)

func (n *node) scenarioName() string {
	if !folderName.MatchString(n.text) || len(n.text) > maxNameBytes {
		n.mustBe(fmt.Sprintf("safe as a folder's name (up to %d letters, digits, dots, dashes and underscores)", maxNameBytes))
	}
	return n.text
}

func nameOfFile(file string) string {
	base := filepath.Base(file)
	name := unsafeInNames.ReplaceAllString(strings.TrimSuffix(base, filepath.Ext(base)), "-")
	name = strings.Trim(strings.ToValidUTF8(name[:min(len(name), maxNameBytes)], ""), ".-+=")
	if !folderName.MatchString(name) {
		return "scenario"
	}
	return name
}

// tags follows Ginkgo's rules for labels.
func (n *node) tags() []string {
	var tags []string
	for _, item := range n.oneOrMore() {
		tag := strings.TrimSpace(item.scalar())
		_, value, keyed := strings.Cut(tag, ":")
		if tag == "" || tag[0] == ':' || keyed && value == "" || strings.ContainsAny(tag, "&|!,()/") || strings.ContainsFunc(tag, unicode.IsControl) {
			item.fail("%s cannot be a tag: write a list of words without & | ! , ( ) / or a colon at either end", item.describe())
		}
		tags = append(tags, tag)
	}
	return tags
}

func (n *node) claims() []Claim {
	var claims []Claim
	ids := map[string]bool{}
	for _, item := range n.list("[{id: no-loss, text: ...}]") {
		f := item.fields(claimForm)
		claim := Claim{ID: f.get("id").name(), Text: f.text("text"), Source: f.text("source")}
		if ids[claim.ID] {
			f.get("id").fail("there is already a claim %q: give each its own id", claim.ID)
		}
		ids[claim.ID] = true
		if verdicts := f.get("verdict"); verdicts != nil {
			claim.Verdicts = each(verdicts.atLeastOne(), (*node).verdict)
		}
		claims = append(claims, claim)
	}
	return slices.Clip(claims)
}

func (n *node) verdict() RecordedVerdict {
	if n.kind != mapNode {
		return RecordedVerdict{Verdict: choice(n, Confirmed, Refuted)}
	}
	f := n.fields(verdictForm)
	return RecordedVerdict{f.orEmpty("when").condition(), choice(f.get("verdict"), Confirmed, Refuted)}
}
