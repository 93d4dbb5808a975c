package manifest

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/compose-spec/compose-go/v2/dotenv"
	composetemplate "github.com/compose-spec/compose-go/v2/template"
	"github.com/compose-spec/compose-go/v2/types"

	"highwater/internal/input"
	"highwater/internal/text"
)

// The time to fill in a value grows with the square of its variables, and each may double the length of a file's next value.
const (
	maxVariables     = 200
	maxVariableBytes = 1 << 20
)

var errTooManyVariables = fmt.Errorf("a value has more than the limit of %d variables", maxVariables)

var (
	// plainVariable matches one that has no default, or an escaped dollar sign.
	plainVariable = regexp.MustCompile(`\$\$|\$\{(\w+)(?::?\?[^}]*)?\}|\$([A-Za-z_]\w*)`)
	// unsetVariable matches what substitute leaves of such a one if nothing sets it.
	unsetVariable = regexp.MustCompile(`\$\{(\w+)\}`)
)

// substitute fills in a value as Compose does, but leaves a variable that is not set, since the user's shell may have it.
func substitute(value string, variables types.Mapping) (string, error) {
	if strings.Count(value, "$") > maxVariables {
		return "", errTooManyVariables
	}
	value, _ = composetemplate.SubstituteWithOptions(escapeUnset(value, variables), variables.Resolve, composetemplate.WithoutLogging) // A malformed value matters only if it is read.
	return value, nil
}

func escapeUnset(value string, variables types.Mapping) string {
	return plainVariable.ReplaceAllStringFunc(value, func(written string) string {
		match := plainVariable.FindStringSubmatch(written)
		if _, set := variables[match[1]+match[2]]; set || written == "$$" {
			return written
		}
		return "$${" + match[1] + match[2] + "}"
	})
}

// readVariables reads a file in which a value may use the others. Each round takes them from the round before, cut short, so that none can grow without bound.
func readVariables(content string, outer types.Mapping) (types.Mapping, error) {
	const rounds, longest = 8, 4 << 10
	own, err := dotenv.UnmarshalWithLookup(escapeUnset(content, nil), func(string) (string, bool) { return "", true })
	for range rounds {
		known := types.Mapping{}
		for name, value := range own {
			known[name] = text.Clip(value, longest)
		}
		if maps.Copy(known, outer); err == nil {
			own, err = dotenv.UnmarshalWithLookup(escapeUnset(content, known), known.Resolve)
		}
	}
	return own, err
}

// A folder is that of a Compose file. Nothing outside it is opened, not even through a link. Its root is nil for standard input.
type folder struct{ root *os.Root }

func folderOf(file string) folder {
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() {
		return folder{}
	}
	root, _ := os.OpenRoot(filepath.Dir(file)) // Without it, no file is found.
	return folder{root}
}

func (f folder) close() {
	if f.root != nil {
		f.root.Close()
	}
}

// read returns fs.ErrNotExist for a file that is not in the folder.
func (f folder) read(name string, outer types.Mapping) (types.Mapping, error) {
	if f.root == nil {
		return nil, fs.ErrNotExist
	}
	if info, err := f.root.Stat(name); err != nil || !info.Mode().IsRegular() {
		return nil, fs.ErrNotExist
	}
	path := filepath.Join(f.root.Name(), name)
	file, err := f.root.Open(name)
	if err != nil {
		return nil, input.Errorf(path, 0, "%v: check that you may read it", errors.Unwrap(err))
	}
	defer file.Close()
	content, err := input.ReadAll(path, file, maxVariableBytes)
	if err != nil {
		return nil, err
	}
	if strings.Count(content, "$") > maxVariables {
		return nil, input.Errorf(path, 0, "this file uses more than the limit of %d variables: give the output of `docker compose config`", maxVariables)
	}
	variables, err := readVariables(content, outer)
	if err != nil {
		return nil, input.Errorf(path, min(lineOf(err), strings.Count(content, "\n")), "Compose cannot read this file: write NAME=value on each line, and close each quote")
	}
	return variables, nil
}

func (f folder) projectVariables() (types.Mapping, error) {
	variables, err := f.read(".env", nil)
	if errors.Is(err, fs.ErrNotExist) {
		return types.Mapping{}, nil
	}
	return variables, err
}

// addVariables gives a service those of its env_file, under its own. It returns the name of a file that is required and not in the folder.
func (f folder) addVariables(s *types.ServiceConfig, project types.Mapping) (unread string, _ error) {
	all := types.MappingWithEquals{}
	for _, file := range s.EnvFiles {
		variables, err := f.read(file.Path, project)
		if errors.Is(err, fs.ErrNotExist) && bool(file.Required) {
			unread = file.Path
		} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
		maps.Copy(all, variables.ToMappingWithEquals())
	}
	s.Environment = all.OverrideBy(s.Environment.Resolve(project.Resolve))
	return unread, nil
}
