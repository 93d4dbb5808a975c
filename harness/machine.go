package harness

import (
	"context"

	"highwater/harness/internal/launch"
	"highwater/harness/internal/launch/engine"
)

// Finding is one fact about this machine. Remedy is set when it is not OK.
type Finding struct {
	Name   string `json:"name"`
	OK     bool   `json:"ok"`
	Detail string `json:"detail"`
	Remedy string `json:"remedy,omitempty"`
}

// Doctor says what this machine has and lacks, and starts nothing. Kafka can run if the last finding is OK.
func Doctor(ctx context.Context, options Options) []Finding {
	var findings []Finding
	for _, finding := range launch.Doctor(ctx, options.launch()) {
		findings = append(findings, Finding(finding))
	}
	return findings
}

// Clean removes the containers, processes and data of this user's dead runs, and names each.
func Clean(ctx context.Context, options Options) ([]string, error) {
	return launch.Clean(ctx, options.launch())
}

// OwnTestcontainers is for a program that has no other use for testcontainers, and comes before its first Open.
// Nodes are then started through testcontainers' Kafka module, and otherwise by the Docker engine's own client.
func OwnTestcontainers() error { return engine.OwnTestcontainers() }
