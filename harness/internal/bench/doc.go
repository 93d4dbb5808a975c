// Package bench has only benchmarks on real Kafka, under the build tag live. Each measures both sides of a ratio in
// one run. docs/performance.md has their figures.
package bench
