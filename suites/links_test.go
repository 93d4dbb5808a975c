package suites_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestEveryLinkOfTheManualLeadsSomewhere(t *testing.T) {
	g := NewWithT(t)
	link, heading, dropped := regexp.MustCompile(`\]\(([^):#]*)#?([^):]*)\)`), regexp.MustCompile(`(?m)^#+ (.*)`), regexp.MustCompile(`[^\w -]`)
	pages, err := filepath.Glob("../docs/*.md")
	g.Expect(pages, err).NotTo(BeEmpty())
	for _, page := range append(pages, "../README.md", "../CHANGELOG.md") {
		content, err := os.ReadFile(page)
		g.Expect(err).NotTo(HaveOccurred())
		for _, found := range link.FindAllStringSubmatch(string(content), -1) {
			target := page
			if found[1] != "" {
				target = filepath.Join(filepath.Dir(page), found[1])
			}
			g.Expect(target).To(BeAnExistingFile(), page)
			if found[2] == "" {
				continue
			}
			linked, err := os.ReadFile(target)
			var anchors []string
			for _, title := range heading.FindAllStringSubmatch(string(linked), -1) {
				anchors = append(anchors, strings.ReplaceAll(dropped.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-"))
			}
			g.Expect(anchors, err).To(ContainElement(found[2]), "%s links to %s", page, target)
		}
	}
}
