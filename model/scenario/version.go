package scenario

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
)

// Version is a release of Apache Kafka.
type Version struct{ Major, Minor, Patch int }

// KnownVersions returns the newest known patch of each supported line, oldest first.
func KnownVersions() []Version {
	return []Version{{3, 6, 2}, {3, 7, 2}, {3, 8, 1}, {3, 9, 2}, {4, 0, 2}, {4, 1, 2}, {4, 2, 2}, {4, 3, 2}, {4, 4, 0}}
}

// Releases returns every known release of the supported lines, in the order of their numbers.
func Releases() (all []Version) {
	for _, newest := range KnownVersions() {
		for patch := range newest.Patch + 1 {
			all = append(all, Version{newest.Major, newest.Minor, patch})
		}
	}
	return all
}

// NewestVersion returns the newest known release, which is the default.
func NewestVersion() Version { return slices.MaxFunc(KnownVersions(), Version.Compare) }

var versionPattern = regexp.MustCompile(`^[vV]?(\d{1,3})\.(\d{1,3})(?:\.(\d{1,3}))?$`)

// ParseVersion reads a release such as 3.9.2. A line such as 3.9 means its newest known patch.
func ParseVersion(text string) (Version, error) {
	match := versionPattern.FindStringSubmatch(text)
	if match == nil {
		return Version{}, fmt.Errorf("%q is not a Kafka version: write one such as 3.9 or %s", text, NewestVersion())
	}
	var v Version
	v.Major, _ = strconv.Atoi(match[1])
	v.Minor, _ = strconv.Atoi(match[2])
	v.Patch, _ = strconv.Atoi(match[3])
	known := KnownVersions()
	if v.Line().Compare(known[0].Line()) < 0 {
		return Version{}, fmt.Errorf("version %s is older than the oldest supported Kafka: use %s or later", text, known[0])
	}
	for _, release := range known {
		if match[3] == "" && release.Line() == v {
			return release, nil
		}
	}
	return v, nil
}

// Line returns the first release of the version's line: 3.9.0 for 3.9.2.
func (v Version) Line() Version { return Version{v.Major, v.Minor, 0} }

// Compare orders versions as cmp.Compare orders numbers.
func (v Version) Compare(other Version) int {
	return cmp.Or(cmp.Compare(v.Major, other.Major), cmp.Compare(v.Minor, other.Minor), cmp.Compare(v.Patch, other.Patch))
}

// AtLeast reports whether the version is of the given line or a later one.
func (v Version) AtLeast(major, minor int) bool { return v.Compare(Version{major, minor, 0}) >= 0 }

// IsZero reports whether no version was given.
func (v Version) IsZero() bool { return v == Version{} }

func (v Version) String() string { return fmt.Sprintf("%d.%d.%d", v.Major, v.Minor, v.Patch) }

// MarshalText implements encoding.TextMarshaler.
func (v Version) MarshalText() ([]byte, error) { return []byte(v.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (v *Version) UnmarshalText(text []byte) (err error) {
	*v, err = ParseVersion(string(text))
	return err
}

// Profile is what a Condition is tested on.
type Profile struct {
	// Kafka is the version of the oldest running broker.
	Kafka Version
	ELR   bool
}

// Condition is a `requires` or a `when`. The zero value always holds.
type Condition struct {
	Kafka []Constraint // all of them
	ELR   *bool
}

// Constraint compares a version with a bound, as in ">=3.7".
type Constraint struct {
	// Operator is one of = != < <= > >=.
	Operator string
	Version  Version
	// WholeLine is set where no patch was written, so that "<=3.9" and "=3.9" include 3.9.2.
	WholeLine bool
}

// Holds reports whether the condition is met on a profile.
func (c Condition) Holds(p Profile) bool {
	for _, constraint := range c.Kafka {
		if !constraint.holds(p.Kafka) {
			return false
		}
	}
	return c.ELR == nil || *c.ELR == p.ELR
}

func (c Constraint) holds(v Version) bool {
	if c.WholeLine {
		v = v.Line()
	}
	switch order := v.Compare(c.Version); {
	case order < 0:
		return c.Operator == "<" || c.Operator == "<=" || c.Operator == "!="
	case order > 0:
		return c.Operator == ">" || c.Operator == ">=" || c.Operator == "!="
	}
	return c.Operator == "=" || c.Operator == "<=" || c.Operator == ">="
}
