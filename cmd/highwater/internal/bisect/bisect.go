// Package bisect finds the two neighbouring releases between which a scenario's verdict changes.
package bisect

import (
	"fmt"
	"slices"

	"highwater/internal/text"
	"highwater/model/scenario"
)

// Verdict is what one run says of its release.
type Verdict string

// The verdicts.
const (
	Good Verdict = "good"
	Bad  Verdict = "bad"
	// Untested is for a release that could not start, a scenario that does not apply to it, and a run that was inconclusive.
	Untested Verdict = "untested"
)

// Trial is one run.
type Trial struct {
	Kafka   scenario.Version `json:"kafka"`
	Verdict Verdict          `json:"verdict"`
	Summary string           `json:"summary"`
}

// Outcome says how a search ended.
type Outcome string

// The outcomes.
const (
	Found     Outcome = "found"
	WrongEnds Outcome = "wrong_ends" // the good release is bad, or the bad one good
	Unsteady  Outcome = "unsteady"   // a release gave both verdicts
	Blocked   Outcome = "blocked"    // a release that decides could not be tested
)

// Result is the shape of `bisect --json`.
type Result struct {
	Outcome Outcome `json:"outcome"`
	// LastGood and FirstBad are as seen from the good end. They are nil unless the ends have been confirmed, and every verdict was steady.
	LastGood *scenario.Version `json:"last_good"`
	FirstBad *scenario.Version `json:"first_bad"`
	// Untested are the releases between those two.
	Untested []scenario.Version `json:"untested"`
	Summary  string             `json:"summary"`
	Trials   []Trial            `json:"trials"`
}

// Play plays the scenario for the nth time on a release, counted from 1. An error ends the search.
type Play func(release scenario.Version, nth int) (Trial, error)

type search struct {
	Result
	play Play
}

// Search plays each of the two releases that it ends with so many times.
func Search(good, bad scenario.Version, times int, play Play) (Result, error) {
	s := &search{Result: Result{Untested: []scenario.Version{}}, play: play}
	err := s.run(between(good, bad), times)
	return s.Result, err
}

// between returns the known releases from one to another, both included.
func between(from, to scenario.Version) []scenario.Version {
	inner := slices.DeleteFunc(scenario.Releases(), func(v scenario.Version) bool { return v.Compare(from)*v.Compare(to) >= 0 })
	if from.Compare(to) > 0 {
		slices.Reverse(inner)
	}
	return slices.Concat([]scenario.Version{from}, inner, []scenario.Version{to})
}

func (s *search) run(releases []scenario.Version, times int) error {
	if held, err := s.confirm(releases, 1, WrongEnds); !held {
		return err
	}
	left := slices.Clone(releases)
	for len(left) > 2 {
		middle := len(left) / 2
		trial, err := s.try(left[middle])
		switch {
		case err != nil:
			return err
		case trial.Verdict == Good:
			left = left[middle:]
		case trial.Verdict == Bad:
			left = left[:middle+1]
		default:
			left = slices.Delete(left, middle, middle+1)
		}
	}
	if held, err := s.confirm(left, times-1, Unsteady); !held {
		return err
	}
	s.conclude(left[0], left[1], releases[slices.Index(releases, left[0])+1:slices.Index(releases, left[1])], times)
	return nil
}

func (s *search) try(release scenario.Version) (Trial, error) {
	nth := 1
	for _, earlier := range s.Trials {
		if earlier.Kafka == release {
			nth++
		}
	}
	trial, err := s.play(release, nth)
	if err == nil {
		s.Trials = append(s.Trials, trial)
	}
	return trial, err
}

// confirm plays the first and the last of some releases, and ends the search unless they are good and bad each time.
func (s *search) confirm(releases []scenario.Version, times int, otherwise Outcome) (held bool, _ error) {
	ends := []Trial{{Kafka: releases[0], Verdict: Good}, {Kafka: releases[len(releases)-1], Verdict: Bad}}
	for _, want := range slices.Repeat(ends, times) {
		got, err := s.try(want.Kafka)
		switch {
		case err != nil:
			return false, err
		case got.Verdict == want.Verdict:
			continue
		case got.Verdict == Untested:
			s.Outcome, s.Summary = Blocked, fmt.Sprintf("Kafka %s could not be tested, so nothing is known. %s", got.Kafka, got.Summary)
		case otherwise == WrongEnds:
			s.Outcome, s.Summary = WrongEnds, fmt.Sprintf("Kafka %s was given as %s, but it is %s: choose another. %s", got.Kafka, want.Verdict, got.Verdict, got.Summary)
		default:
			s.Outcome = Unsteady
			s.Summary = fmt.Sprintf("The verdict is not steady: Kafka %s was %s, and then %s. Find out how often with `run --repeat`.", got.Kafka, want.Verdict, got.Verdict)
		}
		return false, nil
	}
	return true, nil
}

func (s *search) conclude(lastGood, firstBad scenario.Version, untested []scenario.Version, times int) {
	s.LastGood, s.FirstBad, s.Untested = &lastGood, &firstBad, append(s.Untested, untested...)
	s.Outcome = Found
	s.Summary = fmt.Sprintf("The scenario passes on Kafka %s and fails on %s, in %s on each.", lastGood, firstBad, text.Count(times, "run"))
	switch {
	case len(untested) > 0:
		s.Outcome = Blocked
		s.Summary += fmt.Sprintf(" What lies between could not be tested: %s.", text.List(untested, len(untested)))
	case lastGood.Compare(firstBad) < 0:
		s.Summary += fmt.Sprintf(" So %s broke it.", firstBad)
	default:
		s.Summary += fmt.Sprintf(" So %s fixed it.", lastGood)
	}
}
