package wiki

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"highwater/harness/runbook/internal/getopt"
)

// carriers are the commands that run another, here or elsewhere, or that manage nodes or files. None of them is ever started.
var carriers map[string]func(*Page, call) plan

// The table cannot be a plain initializer, because its functions look commands up in it.
func init() {
	carriers = map[string]func(*Page, call) plan{
		"sudo": (*Page).planSudo, "env": (*Page).planEnv, "timeout": (*Page).planTimeout, "xargs": (*Page).planXargs,
		"nohup": carries(""), "nice": carries("n adjustment"), "stdbuf": carries("i o e"), "time": carries("f format"),
		"exec": carries("a"), "command": (*Page).planCommand,
		"sh": (*Page).planShell, "bash": (*Page).planShell, "watch": (*Page).planWatch, "sleep": (*Page).planSleep, "ssh": (*Page).planSSH,
		"kubectl": (*Page).planKubectl, "oc": (*Page).planKubectl,
		"docker": (*Page).planDocker, "podman": (*Page).planDocker, "docker-compose": (*Page).planCompose,
		"systemctl": (*Page).planSystemctl, "service": (*Page).planService, "journalctl": (*Page).planJournal,
		"reboot": (*Page).planPower, "shutdown": (*Page).planPower, "poweroff": (*Page).planPower, "halt": (*Page).planPower,
		"kill": (*Page).planKill, "pkill": (*Page).planKill, "killall": (*Page).planKill, "aws": (*Page).planAWS,
		"cp": (*Page).planFile, "mv": (*Page).planFile, "rm": (*Page).planFile, "mkdir": (*Page).planFile, "touch": (*Page).planFile, "chmod": (*Page).planFile,
		"scp": (*Page).planSCP, "vi": (*Page).planEditor, "vim": (*Page).planEditor, "nano": (*Page).planEditor,
	}
}

// carries is for a command that only runs the rest of its words.
func carries(valued string) func(*Page, call) plan {
	return func(p *Page, c call) plan {
		rest := getopt.Grammar{Valued: valued, Ordered: true}.Parse(c.words[1:]).Operands
		if len(rest) == 0 {
			return builtin{[]string{"true"}}
		}
		return p.plan(c.with(rest))
	}
}

func (p *Page) planCommand(c call) plan {
	if (getopt.Grammar{Ordered: true}).Parse(c.words[1:]).Has("v", "V") {
		return onlyReads
	}
	return carries("")(p, c)
}

var assignment = regexp.MustCompile(`^[A-Za-z_]\w*=`)

func (p *Page) afterAssignments(c call, words []string) plan {
	for len(words) > 0 && assignment.MatchString(words[0]) {
		c.env, words = append(slices.Clone(c.env), words[0]), words[1:]
	}
	return p.plan(c.with(words))
}

func (p *Page) planSudo(c call) plan {
	return p.afterAssignments(c, getopt.Grammar{Valued: "u user g group p prompt C D chdir", Ordered: true}.Parse(c.words[1:]).Operands)
}

func (p *Page) planEnv(c call) plan {
	args := getopt.Grammar{Valued: "u unset", Ordered: true}.Parse(c.words[1:])
	if args.Has("S", "split-string", "C", "chdir") {
		return leaveOut("env is not rehearsed with that option")
	} else if !slices.ContainsFunc(args.Operands, func(word string) bool { return !assignment.MatchString(word) }) {
		return onlyReads
	}
	return p.afterAssignments(c, args.Operands)
}

// seconds reads a time as sleep and timeout do.
func seconds(word string) (time.Duration, bool) {
	if _, err := strconv.ParseFloat(word, 64); err == nil {
		word += "s"
	}
	length, err := time.ParseDuration(word)
	return length, err == nil && length >= 0
}

func (p *Page) planTimeout(c call) plan {
	rest := getopt.Grammar{Valued: "s signal k kill-after", Ordered: true}.Parse(c.words[1:]).Operands
	if len(rest) < 2 {
		return leaveOut("timeout needs a time and a command")
	}
	limit, ok := seconds(rest[0])
	if !ok && !varies(rest[0]) {
		return leaveOut("%s is not a time", show(rest[0]))
	}
	c.limit = limit
	return p.plan(c.with(rest[1:]))
}

func (*Page) planSleep(c call) plan {
	word := strings.Join(c.words[1:], "")
	length, ok := seconds(word)
	switch {
	case missing.MatchString(word):
		return unclear{"it has no time"}
	case !ok && !varies(word):
		return leaveOut("%s is not a time", show(word))
	}
	return pause{length}
}

func (*Page) planXargs(c call) plan {
	args := getopt.Grammar{Valued: "I n max-args L max-lines P max-procs", Ordered: true}.Parse(c.words[1:])
	for _, o := range args.Options {
		if !slices.Contains(strings.Fields("I n max-args L max-lines P max-procs r no-run-if-empty t"), o.Name) {
			return leaveOut("xargs is not rehearsed with its option %s", o.Name)
		}
	}
	each := forEach{call: c.with(args.Operands)}
	if len(each.words) == 0 {
		each.words = []string{"echo"}
	}
	each.replace, _ = args.Value("I")
	batch, _ := args.Value("n", "max-args", "L", "max-lines")
	each.batch, _ = strconv.Atoi(batch)
	return each
}

func (p *Page) planShell(c call) plan {
	args := getopt.Grammar{Valued: "o", Ordered: true}.Parse(c.words[1:])
	switch {
	case args.Has("c") && len(args.Operands) > 0:
		return nested{call: c, text: cmp.Or(args.Operands[0], ":"), params: args.Operands[min(2, len(args.Operands)):]}
	case len(args.Operands) == 0 || args.Has("s"):
		return nested{call: c, params: args.Operands}
	}
	if mapped := p.planMapped(c.with(args.Operands)); mapped != nil {
		return mapped
	}
	return leftOut{reason: "a script is not run", mayWait: true}
}

func (*Page) planWatch(c call) plan {
	args := getopt.Grammar{Valued: "n interval", Ordered: true}.Parse(c.words[1:])
	if len(args.Operands) == 0 {
		return leaveOut("watch has no command")
	}
	if args.Has("x", "exec") {
		return nested{call: c, text: `"$@"`, params: args.Operands, watched: true}
	}
	return nested{call: c, text: strings.Join(args.Operands, " "), watched: true}
}

func (*Page) planSSH(c call) plan {
	options := getopt.Grammar{Valued: "B b c D E e F I i J L l m O o p Q R S W w", Ordered: true}
	args := options.Parse(c.words[1:])
	if len(args.Operands) == 0 || args.Has("N", "L", "R", "D", "W") {
		return leftOut{reason: "a tunnel is not opened", reads: len(args.Operands) < 2}
	}
	c.host, c.inPod = args.Operands[0][strings.LastIndex(args.Operands[0], "@")+1:], false
	return nested{call: c, text: strings.Join(options.Parse(args.Operands[1:]).Operands, " ")}
}
