package operator

import (
	"context"
	"io"
	"io/fs"
	"path/filepath"
	"regexp"

	"highwater/harness/operator/internal/brokerlog"
	"highwater/harness/operator/internal/diagnosis"
	"highwater/internal/input"
)

// Diagnosis is what a set of logs shows. It marshals to the JSON of `highwater diagnose`, and its Text method gives the page.
type Diagnosis = diagnosis.Report

// Diagnose reads broker and controller logs, or folders of them, in any order and in constant memory.
// minISR stands in where the logs do not give min.insync.replicas; 0 leaves it unknown.
func Diagnose(ctx context.Context, paths []string, stdin io.Reader, minISR int) (*Diagnosis, error) {
	if minISR < 0 || minISR > diagnosis.MaxMinISR {
		return nil, input.Errorf("--min-isr", 0, "give a number from 1 to %d", diagnosis.MaxMinISR)
	}
	files := &opener{stdin: stdin}
	var logs []*brokerlog.Log
	for _, path := range paths {
		names, err := logsAt(path)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			file, err := files.open(name)
			if err != nil {
				return nil, err
			}
			defer file.Close()
			log, err := brokerlog.Open(displayName(name), file)
			if err != nil {
				return nil, err
			}
			logs = append(logs, log)
		}
	}
	return diagnosis.Diagnose(ctx, logs, minISR)
}

var (
	logName = regexp.MustCompile(`(?i)\.(log|out)($|[.-])`)
	// A collector's log and a partition's segment are named like logs too.
	otherLog = regexp.MustCompile(`(?i)gc\.log|^\d{20}\.log`)
)

func logsAt(path string) ([]string, error) {
	if path == "-" || !isFolder(path) {
		return []string{path}, nil
	}
	var names []string
	// The separator makes the walk follow a link to a folder.
	err := filepath.WalkDir(path+string(filepath.Separator), func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && logName.MatchString(entry.Name()) && !otherLog.MatchString(entry.Name()) {
			names = append(names, name)
		}
		return err
	})
	if err != nil {
		return nil, cannotOpen(path, err)
	}
	if len(names) == 0 {
		return nil, input.Errorf(path, 0, "the folder has no file named like server.log: give the logs by name")
	}
	return names, nil
}
