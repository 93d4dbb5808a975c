package wiki

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// carriers are the commands that run another, here or elsewhere, or that manage nodes. None of them is ever started.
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
	}
}

// carries is for a command that only runs the rest of its words.
func carries(valued string) func(*Page, call) plan {
	return func(p *Page, c call) plan {
		rest := grammar{valued, true}.parse(c.words[1:]).operands
		if len(rest) == 0 {
			return builtin{[]string{"true"}}
		}
		return p.plan(c.with(rest))
	}
}

func (p *Page) planCommand(c call) plan {
	if (grammar{ordered: true}).parse(c.words[1:]).has("v", "V") {
		return leaveOut("it asks what the machine has installed")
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
	return p.afterAssignments(c, grammar{"u user g group p prompt C D chdir", true}.parse(c.words[1:]).operands)
}

func (p *Page) planEnv(c call) plan {
	args := grammar{"u unset", true}.parse(c.words[1:])
	if args.has("S", "split-string", "C", "chdir") || !slices.ContainsFunc(args.operands, func(word string) bool { return !assignment.MatchString(word) }) {
		return leaveOut("env is rehearsed only with a command after it")
	}
	return p.afterAssignments(c, args.operands)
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
	rest := grammar{"s signal k kill-after", true}.parse(c.words[1:]).operands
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
	args := grammar{"I n max-args L max-lines P max-procs", true}.parse(c.words[1:])
	for _, o := range args.options {
		if !slices.Contains(strings.Fields("I n max-args L max-lines P max-procs r no-run-if-empty t"), o.name) {
			return leaveOut("xargs is not rehearsed with its option %s", o.name)
		}
	}
	each := forEach{call: c.with(args.operands)}
	if len(each.words) == 0 {
		each.words = []string{"echo"}
	}
	each.replace, _ = args.value("I")
	batch, _ := args.value("n", "max-args", "L", "max-lines")
	each.batch, _ = strconv.Atoi(batch)
	return each
}

func (*Page) planShell(c call) plan {
	args := grammar{"o", true}.parse(c.words[1:])
	switch {
	case args.has("c") && len(args.operands) > 0:
		return nested{call: c, text: cmp.Or(args.operands[0], ":"), params: args.operands[min(2, len(args.operands)):]}
	case len(args.operands) == 0 || args.has("s"):
		return nested{call: c, params: args.operands}
	}
	return leaveOut("a script is not run")
}

func (*Page) planWatch(c call) plan {
	args := grammar{"n interval", true}.parse(c.words[1:])
	if len(args.operands) == 0 {
		return leaveOut("watch has no command")
	}
	if args.has("x", "exec") {
		return nested{call: c, text: `"$@"`, params: args.operands, watched: true}
	}
	return nested{call: c, text: strings.Join(args.operands, " "), watched: true}
}

func (*Page) planSSH(c call) plan {
	options := grammar{"B b c D E e F I i J L l m O o p Q R S W w", true}
	args := options.parse(c.words[1:])
	if len(args.operands) == 0 || args.has("N", "L", "R", "D", "W") {
		return leaveOut("a tunnel is not opened")
	}
	c.host = args.operands[0][strings.LastIndex(args.operands[0], "@")+1:]
	return nested{call: c, text: strings.Join(options.parse(args.operands[1:]).operands, " ")}
}
