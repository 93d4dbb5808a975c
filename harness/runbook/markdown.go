package runbook

import (
	"io"
	"regexp"
	"sort"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"

	"highwater/internal/input"
)

const (
	maxFileBytes = 1 << 20
	// A shell block goes to bash as one argument, after an empty line for each line above it. Linux allows 128 KiB.
	maxLines      = 20_000
	maxShellBytes = 64 << 10
	maxBlocks     = 200
	maxProse      = 1000
)

// The Markdown parser's time grows with the square of the nesting.
var deepNesting = regexp.MustCompile(`^(?:(?: *(?:>|[-+*] |\d+[.)] )){33}|[ >]{100,}(?:[-+*]|\d+[.)])\s)`)

// document is what a rehearsal needs of a Markdown file.
type document struct {
	title    string
	fences   []fence
	headings []heading
	// inline has the commands that stand in backticks within a sentence, and mentioned the files that sentences name.
	inline    []snippet
	mentioned []string
}

type heading struct {
	line, level int
	text        string
}

type snippet struct {
	line int
	text string
}

var (
	codeSpan = regexp.MustCompile("`[^`]+`")
	link     = regexp.MustCompile(`\[([^][]*)\]\([^()]*\)`)
)

// fence is a fenced code block. Its text starts on the line after line.
type fence struct {
	line              int
	language, options string
	text              string
	// info is all that follows the opening mark, as it is written, and prose the text since the block before.
	info, prose string
	// open is set if the block runs into the end of its container, and swallows if it holds the opening of another.
	open, swallows bool
	// indented is set for a block with no fence, whose text starts on line itself.
	indented bool
}

func (f fence) firstLine() int {
	if f.indented {
		return f.line
	}
	return f.line + 1
}

type source struct {
	bytes  []byte
	lines  []string
	starts []int
}

func (s source) lineOf(offset int) int { return sort.SearchInts(s.starts, offset+1) }

func readMarkdown(file string, r io.Reader) (document, error) {
	all, err := input.ReadAll(file, r, maxFileBytes)
	if err != nil {
		return document{}, err
	}
	src, offset := source{bytes: []byte(all)}, 0
	for line := range strings.Lines(all) {
		src.lines, src.starts, offset = append(src.lines, line), append(src.starts, offset), offset+len(line)
		if len(src.lines) > maxLines {
			return document{}, input.Errorf(file, len(src.lines), "the runbook has more than %d lines, which is the limit: split it", maxLines)
		}
		if deepNesting.MatchString(strings.ReplaceAll(line, "\t", "    ")) {
			return document{}, input.Errorf(file, len(src.lines), "lists and quotes are nested past the limit of 32 levels or 100 columns: flatten them")
		}
	}

	var doc document
	prose := ""
	add := func(f fence) {
		f.prose, prose = prose, ""
		doc.fences = append(doc.fences, f)
	}
	root := parser.NewParser(parser.WithBlockParsers(parser.DefaultBlockParsers()...)).Parse(text.NewReader(src.bytes))
	err = ast.Walk(root, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		switch n := node.(type) {
		case *ast.Heading:
			if !entering || n.Lines().Len() == 0 {
				break
			}
			prose = squeeze(link.ReplaceAllString(string(n.Lines().Value(src.bytes)), "$1"))
			if doc.headings = append(doc.headings, heading{src.lineOf(n.Lines().At(0).Start), n.Level, prose}); n.Level == 1 && doc.title == "" {
				doc.title = prose
			}
		case *ast.FencedCodeBlock:
			if entering && (n.Info != nil || n.Lines().Len() > 0) {
				add(src.fence(n))
			}
		case *ast.CodeBlock:
			if entering && n.Lines().Len() > 0 {
				add(fence{line: src.lineOf(n.Lines().At(0).Start), text: string(n.Lines().Value(src.bytes)), indented: true})
			}
		case *ast.Paragraph, *ast.TextBlock:
			for i := 0; entering && i < n.Lines().Len(); i++ {
				line := n.Lines().At(i)
				// Only the last few sentences can name a block.
				prose = prose[max(len(prose)-maxProse, 0):] + "\n" + string(line.Value(src.bytes))
				doc.mentioned = append(doc.mentioned, fileName.FindAllString(string(line.Value(src.bytes)), -1)...)
				for _, span := range codeSpan.FindAllString(string(line.Value(src.bytes)), -1) {
					if kafkaCommand.MatchString(span) || commandLine.MatchString(span[1:]) {
						doc.inline = append(doc.inline, snippet{src.lineOf(line.Start), strings.Trim(span, "`")})
					}
				}
			}
		}
		return ast.WalkContinue, nil
	})
	return doc, err
}

var fenceMark = regexp.MustCompile("```+|~~~+")

func (s source) fence(node *ast.FencedCodeBlock) fence {
	f := fence{text: string(node.Lines().Value(s.bytes))}
	if node.Info == nil {
		f.line = s.lineOf(node.Lines().At(0).Start) - 1
	} else {
		f.line = s.lineOf(node.Info.Segment.Start)
		f.info = squeeze(string(node.Info.Segment.Value(s.bytes)))
		// A page that was converted from HTML may have the name of a class for its language.
		f.language, f.options, _ = strings.Cut(strings.TrimPrefix(strings.ToLower(f.info), "language-"), " ")
	}

	mark, after := fenceMark.FindString(s.lines[f.line-1]), f.line+node.Lines().Len()
	f.open = after >= len(s.lines) || !strings.HasPrefix(strings.TrimLeft(s.lines[after], " \t>"), mark)
	for line := range strings.Lines(f.text) {
		f.swallows = f.swallows || strings.HasPrefix(line, mark)
	}
	return f
}
