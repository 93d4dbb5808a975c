package main

import (
	"bufio"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"highwater/internal/secret"
	"highwater/internal/text"
	"highwater/model/scenario"
)

// yesFlag is --yes, and the question that it answers.
type yesFlag struct{ yes bool }

func (f *yesFlag) addYes(cmd *cobra.Command, usage string) {
	cmd.Flags().BoolVarP(&f.yes, "yes", "y", false, usage)
}

// confirm asks about the commands that have just been listed.
func (f *yesFlag) confirm(cmd *cobra.Command) error {
	if f.yes {
		return nil
	}
	stdin, ok := cmd.InOrStdin().(*os.File)
	if !ok || !term.IsTerminal(int(stdin.Fd())) {
		return badInputf("there is no terminal to ask on, so nothing was run: read the commands above, and add --yes")
	}
	fmt.Fprint(cmd.ErrOrStderr(), "The lines marked | will run on this machine, with your rights. Go on? [y/N] ")
	answered := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(stdin).ReadString('\n')
		answered <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case <-cmd.Context().Done():
		return cmd.Context().Err()
	case answer := <-answered:
		if answer != "y" && answer != "yes" {
			return badInputf("nothing was run")
		}
		return nil
	}
}

// confirmApps lists the commands of some scenarios in full, and asks if there are any.
func (f *yesFlag) confirmApps(cmd *cobra.Command, scenarios ...*scenario.Scenario) error {
	var page text.Page
	for _, s := range scenarios {
		for _, app := range s.Hide(secret.FromEnvironment()).Commands() {
			page.Linef("%s:%d: %s runs", visible(app.File), app.Line, app.Of)
			if app.Dir != "" {
				page.Linef("  | cd %s", visible(text.ShellQuote(app.Dir)))
			}
			for _, name := range slices.Sorted(maps.Keys(app.Env)) {
				page.Linef("  | export %s=%s", name, visible(text.ShellQuote(app.Env[name])))
			}
			if app.Image != "" {
				app.Run = "docker run --network host " + text.ShellQuote(app.Image) + " " + app.Run
			}
			for line := range strings.SplitSeq(strings.TrimSpace(app.Run), "\n") {
				page.Linef("  | %s", visible(line))
			}
		}
	}
	if page.Len() == 0 {
		return nil
	}
	cmd.PrintErr(page.String())
	return f.confirm(cmd)
}

// visible spells out a line that could hide part of itself on a terminal.
func visible(line string) string {
	if strings.ContainsFunc(line, func(r rune) bool { return r != '\t' && !unicode.IsPrint(r) }) {
		return strconv.Quote(line)
	}
	return line
}
