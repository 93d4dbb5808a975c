package runbook

import (
	"errors"

	"highwater/internal/secret"
	"highwater/model/scenario"
)

// secretsOf returns the secrets of a page, its setup and the environment. They are hidden before any text is clipped or wrapped,
// since a part of one could not be recognised afterwards.
func secretsOf(doc document, setup Setup) *secret.Set {
	secrets := secret.FromEnvironment()
	if setup.Scenario != nil {
		setup.Scenario.Hide(secrets)
	}
	secrets.HideSettings(setup.Vars)
	for _, content := range setup.Files {
		secrets.Learn(string(content))
	}
	for _, f := range doc.fences {
		secrets.Learn(f.text)
	}
	for _, s := range doc.inline {
		secrets.Learn(s.text)
	}
	return secrets
}

// hide takes the secrets out of what is left to show of a runbook that has been read, and out of its problems.
func (r *reader) hide(problems error) (*Runbook, error) {
	r.Title = r.secrets.Hide(r.Title)
	for i, warning := range r.Warnings {
		r.Warnings[i] = r.secrets.Hide(warning)
	}
	for i, block := range r.Blocks {
		r.Blocks[i].Heading = r.secrets.Hide(block.Heading)
		for i, line := range block.output {
			block.output[i].text = r.secrets.Hide(line.text)
		}
	}
	if positioned, ok := errors.AsType[*scenario.Error](problems); ok {
		positioned.Message = r.secrets.Hide(positioned.Message)
	}
	return r.Runbook, problems
}
