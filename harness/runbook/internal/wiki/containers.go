package wiki

import (
	"slices"
	"strings"

	"highwater/harness/runbook/internal/getopt"
	"highwater/model/scenario"
)

// dockerReads are the subcommands of docker and of Compose that leave Kafka as it is.
var dockerReads = strings.Fields("ps ls inspect stats top images info version config port events pull")

func (p *Page) planDocker(c call) plan {
	words := getopt.Grammar{Valued: "H host c context config l log-level", Ordered: true}.Parse(c.words[1:]).Operands
	switch words = append(slices.Clone(words), "", "")[:max(len(words), 2)]; {
	case words[0] == "compose":
		return p.planCompose(c.with(words))
	case words[0] == "volume" && (words[1] == "rm" || words[1] == "remove"):
		return p.planChange(Change{Volume: Erased}, aPod, getopt.Grammar{}.Parse(words[2:]).Operands...)
	case (words[0] == "volume" || words[0] == "network" || words[0] == "image") && slices.Contains(dockerReads, words[1]):
		return onlyReads
	case words[0] == "container":
		words = words[1:]
	}
	return p.planContainer(c, words, false)
}

func (p *Page) planCompose(c call) plan {
	args := getopt.Grammar{Valued: "f file p project-name profile env-file project-directory", Ordered: true}.Parse(c.words[1:])
	if isOn(args, "dry-run") {
		return dryRun
	}
	return p.planContainer(c, args.Operands, true)
}

func (p *Page) planContainer(c call, words []string, composed bool) plan {
	if len(words) == 0 {
		return onlyReads
	}
	switch words[0] {
	case "exec", "run":
		const valued = "e env env-file u user w workdir index name network net v volume p publish entrypoint platform"
		inner := getopt.Grammar{Valued: valued, Ordered: true}.Parse(words[1:])
		if len(inner.Operands) < 2 || inner.Has("entrypoint") {
			return leaveOut("what the container runs is not known")
		}
		c.host, c.inPod = inner.Operands[0], true
		return p.plan(c.with(inner.Operands[1:]))
	case "logs":
		args := getopt.Grammar{Valued: "n tail since until"}.Parse(words[1:])
		return p.planLog(args, aPod, args.Operands...)
	case "cp":
		return planRemoteCopy(getopt.Grammar{}.Parse(words[1:]).Operands)
	}
	valued := "t time timeout s signal scale wait-timeout"
	if words[0] == "rm" {
		valued = ""
	}
	args := getopt.Grammar{Valued: valued}.Parse(words[1:])
	change, known := containerChange(words[0], args, composed)
	switch {
	case slices.Contains(dockerReads, words[0]):
		return onlyReads
	case isOn(args, "dry-run"):
		return dryRun
	case !known:
		return leaveOut("this use of docker has no verb")
	case composed && len(args.Operands) == 0:
		change.Nodes = p.allNodes()
		return change
	}
	return p.planChange(change, aPod, args.Operands...)
}

func containerChange(verb string, args getopt.Parsed, composed bool) (change Change, known bool) {
	end := scenario.Stop
	if grace, _ := args.Value("t", "time", "timeout"); grace == "0" || grace == "1" || verb == "kill" {
		end = scenario.Kill
	}
	if name, given := args.Value("s", "signal"); given && verb != "rm" {
		if end = signalNamed(name); end == "" {
			return change, false
		}
	}
	switch verb {
	case "stop", "kill":
		change.End = end
	case "restart":
		change.End, change.Start = end, true
	case "start":
		change.Start = true
	case "up":
		if change.Start = true; isOn(args, "force-recreate") {
			change.End, change.assumes = end, "the data is on a volume that outlasts the container"
		}
		if args.Has("V", "renew-anon-volumes") {
			change.End, change.Volume, change.assumes = end, Released, ""
		}
	case "down", "rm":
		if change.End = end; verb == "rm" && !composed {
			change.End = scenario.Kill
		}
		if change.assumes = "the data is on a volume that outlasts the container"; args.Has("v", "volumes") {
			change.Volume, change.assumes = Released, ""
		}
	case "pause":
		change.End = scenario.Pause
	case "unpause":
		change.End = scenario.Resume
	default:
		return change, false
	}
	return change, !args.Has("scale")
}
