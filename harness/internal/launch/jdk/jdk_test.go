package jdk

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func install(t *testing.T, files map[string]string) string {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	for name, content := range files {
		path := filepath.Join(dir, name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o755))
	}
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

func release(t *testing.T, version string) string {
	return install(t, map[string]string{"bin/java": "", "lib/modules": "", "release": `JAVA_VERSION="` + version + `"`})
}

func TestFindAsksAShimForItsHome(t *testing.T) {
	home := release(t, "21.0.4")
	t.Setenv("JAVA_HOME", "")
	t.Setenv("PATH", install(t, map[string]string{"java": "#!/bin/sh\necho '    java.home = " + home + "' >&2"}))
	found, err := Find(t.Context())
	if err != nil || found.Home != home || found.Version != "21.0.4" {
		t.Errorf("got %+v, %v", found, err)
	}

	t.Setenv("JAVA_HOME", release(t, "21.0.5"))
	if other, err := Find(t.Context()); err != nil || other.Key == found.Key {
		t.Errorf("another build has the same key: %+v, %v", other, err)
	}
}

func TestFindRefusesAnUnusableJavaHome(t *testing.T) {
	for want, home := range map[string]string{
		"is version 11.0.2": release(t, "11.0.2"), "is version 1.8.0_402": release(t, "1.8.0_402"), "has no bin/java": t.TempDir(),
	} {
		t.Setenv("JAVA_HOME", home)
		if _, err := Find(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestLibrariesAreReadFromLdd(t *testing.T) {
	t.Setenv("PATH", install(t, map[string]string{"ldd": `#!/bin/sh
printf '/my cache/runtime/bin/java:\n\tlinux-vdso.so.1 (0x7f01)\n\tlibjli.so => /my cache/runtime/bin/../lib/libjli.so (0x7f02)
\tlibz.so.1 => /lib/libz.so.1 (0x7f03)\n\tlibjvm.so => not found\n\t/lib64/ld-linux.so.2 (0x7f04)\n'`}))
	files := RootFS{}
	err := files.addLibraries(t.Context(), "/my cache/runtime")
	if got := strings.Join(slices.Sorted(maps.Keys(files)), " "); err != nil || got != "/lib/libz.so.1 /lib64/ld-linux.so.2" {
		t.Errorf("got %s, %v", got, err)
	}
}
