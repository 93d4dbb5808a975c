package wiki

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"highwater/harness/runbook/internal/getopt"
)

var (
	onlyReads = leftOut{reason: "it is known only to read", reads: true}
	dryRun    = leftOut{reason: "it is a dry run, which does nothing", reads: true}
)

// readers change nothing on any machine, whatever their arguments.
var readers = strings.Fields(`ls df du free ps pgrep pidof netstat ss lsof ping dig nslookup host hostname uptime uname which whereis type whoami id
	stat file less more lsblk findmnt blkid jps jstat top htop iostat vmstat nproc printenv base64 md5sum sha256sum zcat zgrep tree clear jobs wait history`)

var (
	// sampleOutput matches the first word of a line that a page shows as a command's output.
	sampleOutput = regexp.MustCompile(`^(?:[A-Z][A-Za-z-]*:?$|[{\[]\w|\.\.\.$)`)
	// waitingScript matches the name of a site's own command that may be its way to wait.
	waitingScript = regexp.MustCompile(`(?i)wait|check|health|sync|isr|urp|replica|ready|verify|kafka|\.(sh|py)$`)
)

// planUnknown is for a program that a rehearsal has no stand-in for.
func planUnknown(c call) plan {
	name := path.Base(c.words[0])
	args := getopt.Grammar{Valued: "X request H header u user m max-time o output w write-out"}.Parse(c.words[1:])
	method, _ := args.Value("X", "request")
	sends := slices.ContainsFunc(args.Options, func(o getopt.Option) bool {
		return strings.HasPrefix(o.Name, "data") || slices.Contains(strings.Fields("d F T K form json upload-file config"), o.Name)
	})
	switch first := append(args.Operands, "")[0]; {
	case sampleOutput.MatchString(c.words[0]):
		return leftOut{reason: "it is taken for a command's output", reads: true}
	case slices.Contains(readers, name),
		name == "curl" && !sends && (method == "" || strings.EqualFold(method, "GET")),
		(name == "nc" || name == "ncat") && args.Has("z"),
		name == "find" && !slices.ContainsFunc(c.words, func(word string) bool { return word == "-delete" || strings.HasPrefix(word, "-exec") }),
		name == "helm" && slices.Contains(strings.Fields("list ls status get history template diff"), first):
		return onlyReads
	}
	return leftOut{reason: show(name) + " is not among the commands that a rehearsal runs", mayWait: waitingScript.MatchString(name)}
}
