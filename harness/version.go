package harness

import (
	"cmp"
	"runtime/debug"
)

// version is set by the linker in a release.
var version string

// Version returns Highwater's own version.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" && info.Main.Path == "highwater" && info.Main.Version != "(devel)" {
		return cmp.Or(info.Main.Version, "devel")
	}
	return cmp.Or(version, "devel")
}
