package operator

import (
	"cmp"
	"fmt"
	"slices"

	"highwater/internal/text"
	"highwater/model/forecast"
)

// Text returns the answer for a terminal, with what matters most first.
func (u *Upgrade) Text() string {
	const few = 30
	var page text.Page
	if u.older == "" {
		page.Linef("From Kafka %s to %s.", u.From, u.To)
	} else {
		page.Linef("From Kafka %s to %s. Only the way from %s on is checked.", u.older, u.To, u.From)
	}
	if page.Bullets("First", u.Blockers, few); len(u.Blockers) == 0 && u.JarsAsked {
		page.Linef("\nThe new version's jars accept every value that they were given.")
	}
	page.Bullets("Known bugs of the new version", each(u.KnownBugs, describeBug), few)
	harmful := slices.DeleteFunc(slices.Clone(u.ChangedDefaults), func(d ChangedDefault) bool { return d.Harm == "" })
	page.Bullets("New defaults that can refuse writes", each(harmful, func(d ChangedDefault) string {
		return fmt.Sprintf("%s: %s. Set it to %s to keep things as they are.", d.Name, d.Harm, d.From)
	}), few)
	section := func(heading, none string, items []string) {
		if page.Bullets(heading, items, few); len(items) == 0 {
			page.Linef("\n%s", none)
		}
	}
	section("Settings that you give, and the new version lacks", "The new version has every setting of Kafka's that you give.", each(u.Removed, func(name string) string {
		return fmt.Sprintf("%s (%s)", name, text.List(u.SetBy[name], 3))
	}))
	section("Defaults that change, of settings that you leave unset", "No default changes that you rely on.", each(u.ChangedDefaults, func(d ChangedDefault) string {
		return fmt.Sprintf("%s: from %s to %s", d.Name, cmp.Or(d.From, "none"), cmp.Or(d.To, "none"))
	}))
	section("Behaviour that changes for this cluster", "No rule of the model changes for this cluster.", each(u.Behaviour, describeDifference))
	page.Bullets("Features, once the upgrade is finalized", each(u.Features, describeFeature), few)
	if page.Linef(""); u.PointOfNoReturn == nil {
		page.Wrap("", "There is no point of no return: the metadata's format stays as it is.")
	} else {
		page.Wrap("", "The point of no return: "+u.PointOfNoReturn.Text)
	}
	if len(u.Unknown) > 0 {
		page.Linef("")
		page.Wrap("", fmt.Sprintf("Not checked, since only a plug-in such as an authorizer, or a vendor's build, can read them: %s.", text.List(u.Unknown, few)))
	}
	page.Bullets("Not covered", u.NotCovered, few)
	page.Bullets("Assumed", u.Assumptions, few)
	return page.String()
}

func describeBug(bug KnownBug) string {
	sentence := fmt.Sprintf("%s, which `highwater run %s` shows. With it, this is no longer true: %s.", bug.Ticket, bug.Scenario, bug.Title)
	if !bug.New {
		sentence += " The present version has it too."
	}
	if bug.FreeFrom == nil {
		return sentence + " No later release is known to be free of it."
	}
	return fmt.Sprintf("%s Kafka %s is free of it.", sentence, bug.FreeFrom)
}

func describeFeature(f forecast.Feature) string {
	sentence := fmt.Sprintf("%s: from %s to %s", f.Name, f.From, f.To)
	if f.From == f.To {
		sentence = fmt.Sprintf("%s: stays %s", f.Name, f.To)
	}
	if f.Available != "" {
		sentence += fmt.Sprintf(", unless you raise it to %s with kafka-features", f.Available)
	}
	return sentence
}

func describeDifference(d forecast.Difference) string {
	lead := "New"
	switch {
	case d.Ends:
		lead = "No longer so"
	case d.Finalized:
		lead = "New once finalized"
	}
	sentence := fmt.Sprintf("%s (%s): %s", lead, d.Rule, d.Statement)
	if len(d.Partitions) > 0 {
		sentence += fmt.Sprintf(" It bears on %s.", text.List(d.Partitions, 2))
	}
	return sentence
}

func each[T any](items []T, say func(T) string) []string {
	said := make([]string, len(items))
	for i, item := range items {
		said[i] = say(item)
	}
	return said
}
