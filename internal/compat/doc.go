// Package compat tests that what the release c76058f wrote and read still opens. `make compat` runs it.
//
// Everything in testdata comes from that release's tree or its binary, and is never rewritten:
//
//	api.zip              GOFLAGS=-trimpath apidiff -m -w, less the internal packages that no exported type leads to
//	traces/              its own, and two that it recorded: a rehearsal and a run that fails
//	report.json.gz       highwater report traces --json
//	scenarios/           from its catalogue
//	predicted.json.gz    highwater predict scenarios --json
//	runbooks/            two that it shipped, each with the output of rehearse --dry-run --json
//	*.schema.json.gz     highwater schema scenario, and highwater schema report
//	rehearsal.json       highwater rehearse runbooks/offline-partition.md
//	campaign.json        highwater explore --real --steps 4
//	flags.json           its commands and flags, which the tests of cmd/highwater read
package compat
