package expect

import (
	"highwater/model/scenario"
	"highwater/model/verdict"
)

func (r recorder) inputs() {
	check := func(key string, wanted *scenario.Range, of func(*verdict.Inputs) int64) {
		switch found := r.facts.Inputs; {
		case wanted == nil:
		case found == nil:
			r.unknown(key, "", wanted.String())
		case found.Unchecked != "" && key != "fed":
			r.unmeasured(key, "", wanted.String(), found.Unchecked)
		default:
			r.harm = key != "fed" && of(found) > wanted.Max
			r.within(key, "", *wanted, *scenario.Exactly(of(found)))
		}
	}
	check("fed", r.Fed, func(found *verdict.Inputs) int64 { return found.Fed })
	check("missing", r.Missing, func(found *verdict.Inputs) int64 { return found.Missing })
	check("repeated", r.Repeated, func(found *verdict.Inputs) int64 { return found.Repeated })
}
