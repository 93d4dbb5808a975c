// Package compat tests that what the releases wrote and read still opens. `make compat` runs it.
//
// Each has a folder in testdata. Everything there comes from that release's tree or its binary, and is never rewritten:
//
//	traces/              its own, and some that it recorded: a rehearsal, and a run that fails or a drill
//	report.json.gz       highwater report traces --json
//	scenarios/           from its catalogue
//	predicted.json.gz    highwater predict scenarios --json
//	runbooks/            two that it shipped, each with the output of rehearse --dry-run --json
//	*.schema.json.gz     highwater schema scenario, and highwater schema report
//	rehearsal.json       highwater rehearse, of one that it shipped
//	campaign.json        highwater explore --real --steps 4
//
// The last release also has these:
//
//	pages/               those that it shipped, each with its setup and the output of rehearse --dry-run --json
//	flags.json           its commands and flags, which the tests of cmd/highwater read
//	api.zip              GOFLAGS=-trimpath apidiff -m -w, of the packages that .ci/apidiff names
package compat
