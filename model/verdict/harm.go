package verdict

import "slices"

// Harm is what has gone wrong with records in a run that has not ended.
type Harm struct {
	Violations []Violation `json:"violations,omitempty"`
	// Lost counts the acknowledged records that are gone, for each app and outside client that has some.
	Lost map[string]int64 `json:"lost,omitempty"`
}

// Since returns the harm that was not there earlier.
func (h Harm) Since(earlier Harm) Harm {
	fresh := Harm{Lost: map[string]int64{}}
	for _, v := range h.Violations {
		same := func(known Violation) bool {
			known.Expected = v.Expected
			return known == v
		}
		if !slices.ContainsFunc(earlier.Violations, same) {
			fresh.Violations = append(fresh.Violations, v)
		}
	}
	for client, records := range h.Lost {
		if more := records - earlier.Lost[client]; more > 0 {
			fresh.Lost[client] = more
		}
	}
	return fresh
}

// Fails reports whether a guarantee is broken with no permission, and with nothing that expects it.
func (h Harm) Fails() bool {
	return slices.ContainsFunc(h.Violations, func(v Violation) bool { return !v.Permitted && !v.Expected })
}
