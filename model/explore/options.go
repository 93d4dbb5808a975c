package explore

import (
	"errors"
	"fmt"
	"slices"

	"highwater/model/scenario"
)

// Fault is a kind of step that a schedule may take. The step that undoes it comes with it.
type Fault string

// The faults.
const (
	Kill  Fault = "kill"
	Stop  Fault = "stop"
	Pause Fault = "pause"
	// Cut silences a broker's fetches or its link to the controller, or isolates it.
	Cut Fault = "cut"
	// Rack kills all brokers of a rack, which then count as one that is down.
	Rack Fault = "rack"
	// Wipe empties the disk of a broker that is down.
	Wipe Fault = "wipe"
	// Unclean asks for an unclean election, and Preferred for a preferred one.
	Unclean   Fault = "unclean"
	Preferred Fault = "preferred"
	// Reassign adds, drops or replaces one replica, or cancels that.
	Reassign Fault = "reassign"
	// Power cuts a broker's power. A search for a goal then finds the fewest such cuts.
	Power Fault = "power"
	// Disk fails the disk that holds a replica, which then counts as down until the volume is replaced.
	Disk Fault = "disk"
)

// Faults returns every fault.
func Faults() []Fault {
	return []Fault{Kill, Stop, Pause, Cut, Rack, Wipe, Unclean, Preferred, Reassign, Power, Disk}
}

// Options bound a search. Start from DefaultOptions.
type Options struct {
	// Depth is the most steps in a schedule.
	Depth  int
	Faults []Fault
	// MaxDown is the most brokers that are killed, stopped or paused at a time, and MaxCut the most that have a cut link.
	// For Unavailable both kinds count as down, since enough cuts stop any partition.
	MaxDown, MaxCut int
	// Acks are the levels at which a schedule may write.
	Acks []scenario.Acks
	// Protocol is that of the producer in a search for TornTransaction: 1, 2, or 0 for the newest that the version offers.
	Protocol int
	// MaxBytes ends the search when its states would need more memory.
	MaxBytes int64
	// Flip names a rule of the model to turn round; empty for none.
	Flip string
	// Progress, if set, is called as each depth is begun.
	Progress func(depth, states int)
}

// DefaultOptions returns the command's defaults.
func DefaultOptions() Options {
	return Options{
		Depth: 8, Faults: []Fault{Kill, Stop, Cut}, MaxDown: 1, MaxCut: 2, Acks: []scenario.Acks{scenario.AcksAll}, MaxBytes: 1 << 30,
	}
}

// maxDepth keeps a set of step numbers within a word.
const maxDepth = 60

// Check returns what is wrong with the options, whatever the scenario.
func (o Options) Check() error {
	for _, fault := range o.Faults {
		if !slices.Contains(Faults(), fault) {
			return fmt.Errorf("there is no fault %q: the faults are %s", fault, words(Faults(), "and"))
		}
	}
	switch {
	case o.Depth < 1 || o.Depth > maxDepth:
		return fmt.Errorf("the depth is %d: write a number from 1 to %d", o.Depth, maxDepth)
	case o.MaxDown < 0 || o.MaxCut < 0:
		return errors.New("the number of brokers that are down or cut cannot be negative: write 0 or more")
	case len(o.Faults) == 0:
		return fmt.Errorf("no fault is allowed: name some of %s", words(Faults(), "and"))
	case o.has(Wipe) && !o.has(Kill) && !o.has(Stop) && !o.has(Rack) && !o.has(Power):
		return errors.New("only a broker that is down can be wiped: allow the fault kill or stop too")
	case len(o.Acks) == 0 || slices.Min(o.Acks) < scenario.AcksAll || slices.Max(o.Acks) > scenario.AcksOne:
		return errors.New("acks must be some of 0, 1 and all")
	case o.Protocol < 0 || o.Protocol > 2:
		return fmt.Errorf("there is no protocol %d: write 1 or 2", o.Protocol)
	case o.MaxBytes < 1:
		return errors.New("the memory limit must be above 0: write a size such as 512MiB")
	}
	return nil
}

// sorted makes the order in which the lists were given change no result.
func (o Options) sorted() Options {
	o.Faults = slices.DeleteFunc(Faults(), func(f Fault) bool { return !o.has(f) })
	o.Acks = slices.Compact(slices.Sorted(slices.Values(o.Acks)))
	return o
}

func (o Options) has(fault Fault) bool { return slices.Contains(o.Faults, fault) }
