package scenario

import (
	"slices"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

// pieceKeys is how many keys of a long map the YAML parser gets at a time. Its time grows with the square of their number.
const pieceKeys = 128

// parseInPieces parses the middle of each long map under a top-level key, such as `topics`, by itself.
// It returns the other tokens. Maps holds, for each such map, the indexes of its keys' tokens.
func (d *document) parseInPieces(tokens token.Tokens, maps [][]int) token.Tokens {
	var rest token.Tokens
	done := 0
	for _, keys := range maps {
		if len(keys) <= pieceKeys {
			continue
		}
		// The first and the last entry stay, since what is round them bears on how they read.
		last := keys[len(keys)-1]
		for i := 1; i < len(keys)-1; i += pieceKeys {
			piece, err := parser.Parse(slices.Clone(tokens[keys[i]:keys[min(i+pieceKeys, len(keys)-1)]]), 0, parser.AllowDuplicateMapKey())
			if err != nil {
				d.failSyntax(err)
			}
			d.before[tokens[last]] = append(d.before[tokens[last]], piece.Docs[0].Body.(*ast.MappingNode).Values...)
		}
		rest, done = append(rest, tokens[done:keys[1]]...), last
	}
	return append(rest, tokens[done:]...)
}

// pairs returns a map's entries, with those that parseInPieces took out.
func (d *document) pairs(source *ast.MappingNode) (pairs []*ast.MappingValueNode) {
	for _, pair := range source.Values {
		pairs = append(append(pairs, d.before[pair.Key.GetToken()]...), pair)
	}
	return pairs
}
