package compat

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// frozen returns a file of the sample, unpacked.
func frozen(path string) []byte {
	data := must(os.ReadFile(path))
	if strings.HasSuffix(path, ".gz") {
		return must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(data)))))
	}
	return data
}

func frozenFiles(t *testing.T, pattern string) []string {
	paths := must(filepath.Glob(pattern))
	NewWithT(t).Expect(paths).NotTo(BeEmpty(), pattern)
	return paths
}

func tree(data []byte) (root any) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if err := decoder.Decode(&root); err != nil {
		panic(err)
	}
	return root
}

// dropped lists the values of a released document that today's lacks or has changed. Today's may have more fields.
func dropped(path string, released, today any) (paths []string) {
	switch released := released.(type) {
	case nil:
	case map[string]any:
		fields, _ := today.(map[string]any)
		for name, value := range released {
			paths = append(paths, dropped(path+"."+name, value, fields[name])...)
		}
	case []any:
		items, _ := today.([]any)
		if len(items) != len(released) {
			return []string{fmt.Sprintf("%s had %d items, and has %d", path, len(released), len(items))}
		}
		for i, item := range released {
			paths = append(paths, dropped(fmt.Sprintf("%s[%d]", path, i), item, items[i])...)
		}
	default:
		if released != today {
			return []string{fmt.Sprintf("%s was %v, and is %v", path, released, today)}
		}
	}
	return paths
}

// expectWhole fails unless what was read from a released document still holds all of it.
func expectWhole(t *testing.T, name string, released []byte, read any) {
	t.Helper()
	NewWithT(t).Expect(dropped("", tree(released), tree(must(json.Marshal(read))))).To(BeEmpty(), name)
}

// promises lists the fields of a JSON Schema by their paths, each with its types and its listed values.
func promises(schema []byte) map[string]bool {
	root := tree(schema).(map[string]any)
	found := map[string]bool{}
	var walk func(path string, value any, refs []string)
	walk = func(path string, value any, refs []string) {
		found[path] = true
		node, _ := value.(map[string]any)
		if ref, ok := node["$ref"].(string); ok && !slices.Contains(refs, ref) {
			target := any(root)
			for _, name := range strings.Split(ref, "/")[1:] {
				target = target.(map[string]any)[name]
			}
			walk(path, target, append(refs, ref))
		}
		if kind, ok := node["type"].(string); ok {
			found[path+" is "+kind] = true
		}
		values, _ := node["enum"].([]any)
		for _, value := range values {
			found[fmt.Sprint(path, " = ", value)] = true
		}
		fields, _ := node["properties"].(map[string]any)
		for name, field := range fields {
			walk(path+"."+name, field, refs)
		}
		for key, suffix := range map[string]string{"items": "[]", "additionalProperties": ".*"} {
			if inner, ok := node[key].(map[string]any); ok {
				walk(path+suffix, inner, refs)
			}
		}
		for _, key := range []string{"anyOf", "oneOf", "allOf"} {
			forms, _ := node[key].([]any)
			for _, form := range forms {
				walk(path, form, refs)
			}
		}
	}
	walk("", root, nil)
	return found
}

func brokenPromises(released, today []byte) (broken []string) {
	kept := promises(today)
	for promise := range promises(released) {
		if !kept[promise] {
			broken = append(broken, promise)
		}
	}
	slices.Sort(broken)
	return broken
}

func TestTheComparisonsNoticeWhatIsGone(t *testing.T) {
	g := NewWithT(t)
	g.Expect(dropped("", tree([]byte(`{"a":[{"b":1,"c":2}],"d":[1],"e":false}`)), tree([]byte(`{"a":[{"b":1,"c":3,"new":4}],"d":[]}`)))).
		To(ConsistOf(".a[0].c was 2, and is 3", ".d had 1 items, and has 0", ".e was false, and is <nil>"))

	schema := frozen("testdata/c76058f/report.schema.json.gz")
	renamed := strings.NewReplacer(`"permitted"`, `"allowed"`, `"diverged"`, `"differed"`).Replace(string(schema))
	g.Expect(brokenPromises(schema, []byte(renamed))).To(ContainElements(".runs[].anomalies[].permitted", ".runs[].outcome = diverged"))
}
