package runbook

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"highwater/model/scenario"
)

const maxProblems = 30

// together returns the first problem, with the others on the further lines of its message. It returns nil for none.
func together(problems []error) error {
	if len(problems) == 0 {
		return nil
	}
	positioned := func(err error) scenario.Error {
		if problem, ok := errors.AsType[*scenario.Error](err); ok {
			return *problem
		}
		return scenario.Error{Message: err.Error()}
	}
	slices.SortStableFunc(problems, func(a, b error) int { return cmp.Compare(positioned(a).Line, positioned(b).Line) })
	problems = slices.CompactFunc(problems, func(a, b error) bool { return a.Error() == b.Error() })
	all := positioned(problems[0])
	for _, problem := range problems[1:min(len(problems), maxProblems)] {
		all.Message += "\n" + problem.Error()
	}
	if len(problems) > maxProblems {
		all.Message += fmt.Sprintf("\nand %d more", len(problems)-maxProblems)
	}
	return &all
}
