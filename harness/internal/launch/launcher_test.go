package launch

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"highwater/harness/internal/launch/cache"
	"highwater/harness/internal/launch/distribution"
	"highwater/harness/internal/launch/engine"
	"highwater/harness/internal/launch/jdk"
)

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got error %v, want one with %q", err, part)
		}
	}
}

func writeTree(t *testing.T, dir string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		must(t, os.WriteFile(path, []byte(content), 0o755))
	}
}

// bareMachine has no engine, no Java and no Maven.
func bareMachine(t *testing.T) Options {
	t.Setenv("DOCKER_HOST", "unix://"+filepath.Join(t.TempDir(), "none.sock"))
	t.Setenv("PATH", t.TempDir())
	t.Setenv("JAVA_HOME", "")
	return Options{CacheDir: t.TempDir()}
}

// installJava makes a JDK be found. Nothing runs it.
func installJava(t *testing.T) {
	home := t.TempDir()
	writeTree(t, home, map[string]string{"bin/java": "", "lib/modules": "", "release": `JAVA_VERSION="21.0.1"`})
	t.Setenv("JAVA_HOME", home)
}

func TestBadOptionsAreBadInput(t *testing.T) {
	for want, options := range map[string]Options{
		"use auto, docker or process": {Runtime: "podman"},
		"use auto, host or bridge":    {Network: "overlay"},
		"give one of them":            {Image: "kafka", KafkaHome: "."},
		"--image needs containers":    {Image: "kafka", Runtime: Process},
		"bridge needs containers":     {Network: Bridge, Runtime: Process},
		"not the name of an image":    {Image: "https://Mirror/kafka"},
		"is not a Kafka home":         {KafkaHome: t.TempDir()},
		"a comma or a colon":          {CacheDir: filepath.Join(t.TempDir(), "a,b")},
	} {
		_, err := Open(t.Context(), options)
		wantError(t, err, want)
		if !errors.Is(err, ErrBadInput) {
			t.Errorf("%v is not ErrBadInput", err)
		}
	}
}

func TestWhatIsMissingComesWithItsRemedy(t *testing.T) {
	options := bareMachine(t)
	for kind, want := range map[Runtime][]string{
		Auto:    {"no Docker engine answers", "start Docker", "java is not on PATH", "install a JDK"},
		Docker:  {"no Docker engine answers", "start Docker"},
		Process: {"java is not on PATH", "install a JDK"},
	} {
		options.Runtime = kind
		_, err := Open(t.Context(), options)
		wantError(t, err, want...)
		if errors.Is(err, ErrBadInput) {
			t.Errorf("%v is taken for bad input", err)
		}
	}
}

func TestWithoutAnEngineNodesAreProcesses(t *testing.T) {
	options := bareMachine(t)
	installJava(t)
	launcher, err := Open(t.Context(), options)
	must(t, err)
	defer launcher.Close()
	if launcher.Runtime() != Process || !strings.Contains(launcher.Reason(), "no Docker engine answers") {
		t.Errorf("got %s: %s", launcher.Runtime(), launcher.Reason())
	}
	_, err = launcher.Prepare(t.Context(), "4.4.0")
	wantError(t, err, "install Maven")
	if _, err = launcher.Prepare(t.Context(), "4.4"); !errors.Is(err, ErrBadInput) {
		t.Errorf("a short version gave %v", err)
	}
}

func TestChoiceFollowsWhereTheEngineIs(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	for _, test := range []struct {
		place       engine.Place
		options     Options
		home        *distribution.Jars
		wantRuntime Runtime
		wantNetwork Network
	}{
		{engine.Local, Options{Runtime: Auto, Network: NetworkAuto}, nil, Docker, Host},
		{engine.Local, Options{Runtime: Auto, Network: Bridge}, nil, Docker, Bridge},
		{engine.VM, Options{Runtime: Auto, Network: NetworkAuto}, nil, Docker, Bridge},
		{engine.VM, Options{Runtime: Auto, Network: NetworkAuto}, &distribution.Jars{}, Process, Host},
		{engine.Rootless, Options{Runtime: Auto, Network: NetworkAuto}, nil, Process, Host},
		{engine.Rootless, Options{Runtime: Docker, Network: NetworkAuto}, nil, Docker, Bridge},
		{engine.Elsewhere, Options{Runtime: Auto, Network: NetworkAuto}, nil, Process, Host},
		{engine.Elsewhere, Options{Runtime: Docker, Network: Host}, nil, Docker, Host},
	} {
		got, err := (&machine{options: test.options, home: test.home, engine: &engine.Engine{Facts: engine.Facts{Place: test.place}}}).choose()
		if err != nil || got.runtime != test.wantRuntime || got.network != test.wantNetwork {
			t.Errorf("%+v: got %+v, %v", test, got, err)
		}
	}
}

func TestAutoTakesProcessesWhereContainersAreInDoubt(t *testing.T) {
	java := jdk.JDK{Home: t.TempDir(), Key: "without-jmods"}
	bin := filepath.Join(java.Home, "bin")
	t.Setenv("PATH", bin)
	err := errors.Join(os.Mkdir(bin, 0o755), os.WriteFile(bin+"/mvn", []byte("#!/bin/sh"), 0o755), os.WriteFile(bin+"/jlink", []byte("#!/bin/sh"), 0o755))
	if err != nil {
		t.Fatal(err)
	}
	for want, facts := range map[string]engine.Facts{"virtual machine": {Place: engine.VM}, "snap": {Place: engine.Local, Snap: true}, "jmods": {Place: engine.Local}} {
		got, err := (&machine{options: Options{Runtime: Auto}, java: java, store: cache.Cache{Dir: t.TempDir()}, engine: &engine.Engine{Facts: facts}}).choose()
		if err != nil || got.runtime != Process || !strings.Contains(got.reason, want) {
			t.Errorf("%s: got %+v, %v", want, got, err)
		}
	}
}

func TestDoctorEndsWithAVerdict(t *testing.T) {
	options := bareMachine(t)
	failing := func() string {
		var names []string
		for _, finding := range Doctor(t.Context(), options) {
			if finding.OK == (finding.Remedy != "") {
				t.Errorf("a remedy belongs to a failure: %+v", finding)
			}
			if !finding.OK {
				names = append(names, finding.Name)
			}
		}
		return strings.Join(names, " ")
	}
	if got := failing(); got != "docker java maven runtime" {
		t.Errorf("on a bare machine, failing: %s", got)
	}
	installJava(t)
	options.KafkaHome = t.TempDir()
	writeTree(t, options.KafkaHome, map[string]string{"libs/kafka_2.13-4.1.2.jar": ""})
	if got := failing(); got != "docker maven" {
		t.Errorf("with Java and a Kafka home, failing: %s", got)
	}
}
