// Package reassignment reads the JSON of kafka-reassign-partitions, alone or amid the tool's other output.
package reassignment

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"highwater/internal/input"
	"highwater/model/forecast"
	"highwater/model/scenario"
)

// File is what a file holds. Current is set only for the output of --generate.
type File struct{ Current, Plan []forecast.Move }

var (
	currentHeading  = regexp.MustCompile(`(?i)current\s+partition\s+replica\s+assignment`)
	proposedHeading = regexp.MustCompile(`(?i)proposed\s+partition\s+reassignment\s+configuration`)
	documentStart   = regexp.MustCompile(`(?m)^[ \t]*\{`)
	partitionsKey   = regexp.MustCompile(`(?i)"partitions"\s*:\s*\[`)
)

// Recognizes reports whether a text looks like a plan.
func Recognizes(text string) bool {
	return partitionsKey.MatchString(text) && strings.Contains(text, `"partition"`)
}

type reader struct {
	file, text string
	// line is the line of the byte at offset. Both only move forward.
	offset, line int
}

// Parse reads a plan. It refuses the rollback document that --execute prints, which looks just like one.
func Parse(file, text string) (File, error) {
	r := &reader{file: file, text: text, line: 1}
	current, proposed := currentHeading.FindStringIndex(text), proposedHeading.FindStringIndex(text)
	var f File
	var err error
	from := 0
	if current != nil {
		if proposed == nil || proposed[0] < current[0] {
			return f, r.errorf(current[0], "this is the assignment as it was, which --execute prints for a rollback, and not a plan: "+
				"give the proposed document, or take this heading off to forecast the rollback")
		}
		if f.Current, _, err = r.document(current[1]); err != nil {
			return f, err
		}
	}
	if proposed != nil {
		from = proposed[1]
	}
	if f.Plan, from, err = r.document(from); err != nil {
		return f, err
	}
	if second := documentStart.FindStringIndex(text[from:]); second != nil {
		return f, r.errorf(from+second[1], "a second document follows the plan: keep only the one to forecast")
	}
	return f, nil
}

func (r *reader) position(offset int) scenario.Position {
	if offset = min(offset, len(r.text)); offset > r.offset {
		r.offset, r.line = offset, r.line+strings.Count(r.text[r.offset:offset], "\n")
	}
	return scenario.Position{File: r.file, Line: r.line, Column: 1}
}

func (r *reader) errorf(offset int, format string, args ...any) error {
	return &scenario.Error{Position: r.position(offset), Message: fmt.Sprintf(format, args...)}
}

// document reads the first JSON object that starts a line after from, and returns where it ends.
func (r *reader) document(from int) ([]forecast.Move, int, error) {
	start := documentStart.FindStringIndex(r.text[from:])
	if start == nil {
		return nil, 0, input.Errorf(r.file, 0, `there is no plan: give JSON such as {"partitions":[{"topic":"t","partition":0,"replicas":[1,2]}]}`)
	}
	from += start[1] - 1
	var whole struct {
		Version    *json.Number
		Partitions json.RawMessage
	}
	decoder := json.NewDecoder(strings.NewReader(r.text[from:]))
	if err := decoder.Decode(&whole); err != nil {
		at := len(r.text) - 1
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			at = from + int(syntax.Offset) - 1
		}
		return nil, 0, r.errorf(at, "this is not JSON that Kafka would read (%v): correct it, or save the plan again", err)
	}
	if whole.Version != nil && *whole.Version != "1" {
		return nil, 0, r.errorf(from, "Kafka knows only version 1 of this format: write that, or leave it out")
	}
	moves, err := r.entries(from+strings.Index(r.text[from:], string(whole.Partitions)), whole.Partitions)
	if err == nil && len(moves) == 0 {
		err = r.errorf(from, `there is no entry under "partitions": give a plan, such as the one that --generate proposes`)
	}
	return moves, from + int(decoder.InputOffset()), err
}

func (r *reader) entries(from int, list json.RawMessage) ([]forecast.Move, error) {
	decoder := json.NewDecoder(bytes.NewReader(list))
	if open, _ := decoder.Token(); open != json.Delim('[') {
		return nil, nil
	}
	var moves []forecast.Move
	for decoder.More() {
		at := int(decoder.InputOffset())
		at = from + len(list) - len(bytes.TrimLeft(list[at:], ", \t\n"))
		var entry struct {
			Topic     string
			Partition *int32
			Replicas  []*scenario.NodeID
			LogDirs   []string `json:"log_dirs"`
		}
		if err := decoder.Decode(&entry); err != nil || entry.Topic == "" || entry.Partition == nil || slices.Contains(entry.Replicas, nil) {
			return nil, r.errorf(at, `an entry needs "topic" as a string, "partition" as a number and "replicas" as a list of numbers`)
		}
		if entry.LogDirs != nil && len(entry.LogDirs) != len(entry.Replicas) {
			return nil, r.errorf(at, `"log_dirs" must be as long as "replicas": correct it, or leave it out`)
		}
		move := forecast.Move{Position: r.position(at), Partition: scenario.Partition{Topic: entry.Topic, Index: *entry.Partition}}
		for _, id := range entry.Replicas {
			move.Replicas = append(move.Replicas, *id)
		}
		if err := move.Check(); err != nil {
			return nil, err
		}
		moves = append(moves, move)
	}
	return moves, nil
}

// Cluster returns the cluster that the current assignment shows.
func (f File) Cluster() (*forecast.Cluster, error) {
	c := &forecast.Cluster{Assumptions: []string{"The output of --generate shows no ISR, so every replica is assumed to be in sync."}}
	moves := slices.SortedStableFunc(slices.Values(f.Current), func(a, b forecast.Move) int {
		return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Index, b.Index))
	})
	for i, move := range moves {
		if i > 0 && moves[i-1].Partition == move.Partition {
			return nil, input.Errorf(move.File, move.Line, "partition %q is in the current assignment twice: keep one entry", move.Partition)
		}
		if i == 0 || moves[i-1].Topic != move.Topic {
			c.Topics = append(c.Topics, forecast.Topic{Name: move.Topic})
		}
		topic := &c.Topics[len(c.Topics)-1]
		topic.Partitions = append(topic.Partitions, forecast.Healthy(move.Index, move.Replicas))
		for _, id := range move.Replicas {
			c.AddBroker(id)
		}
	}
	return c, nil
}
