package scenario

import "time"

// The limits that docs/scenarios.md states.
const (
	maxFileBytes    = 2 << 20
	maxNesting      = 32
	maxExpansion    = 1_000_000 // values, once aliases are expanded
	maxKeys         = 10_000    // in one map
	maxKeyBytes     = 255
	maxEmptyValues  = 1000
	maxBrokers      = 64
	maxDisks        = 8
	maxPartitions   = 10_000 // of all topics together
	maxFeedRate     = 100_000
	maxUsers        = 20
	maxSteps        = 10_000
	maxCoordinated  = 300 // steps of scripted producers and consumers
	maxMembers      = 16
	maxRecords      = 100_000 // in one produce
	maxProduceBytes = 64 << 20
	maxDuration     = 24 * time.Hour
	maxMultiple     = 1000 // of a timer
	maxNameBytes    = 100
	maxPatternBytes = 1000
)

// The limits on apps and their feeds.
const (
	MaxApps      = 8
	MaxFeeds     = 8
	MaxFeedLines = 1000
)

// formatVersion is the newest `version` of the file format.
const formatVersion = 1
