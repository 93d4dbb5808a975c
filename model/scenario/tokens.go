package scenario

import (
	"slices"

	"github.com/goccy/go-yaml/token"
)

// level is a list or a map that is open at some token.
type level struct {
	column int // of a block's dashes or keys
	keys   int
	// keyed is whether the present entry between braces has had its colon.
	braces, keyed bool
}

// checkTokens holds the limits that cannot wait for the tree: the YAML parser's time grows with
// the square of the depth, of the keys in one map and of the empty values, and it copies the keys
// above a value into that value. For each map under a top-level key, it returns where the keys that begin a line are.
func (d *document) checkTokens(tokens token.Tokens) (maps [][]int) {
	var blocks, flows []level
	empties := 0
	for i, t := range tokens {
		previous, next := tokens[max(i-1, 0)], tokens[min(i+1, len(tokens)-1)]
		empty := false
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			flows = append(flows, level{braces: t.Type == token.MappingStartType})
		case token.SequenceEndType, token.MappingEndType:
			flows = flows[:max(len(flows)-1, 0)]
		case token.CollectEntryType:
			if len(flows) > 0 {
				flow := &flows[len(flows)-1]
				empty, flow.keyed = flow.braces && !flow.keyed, false
			}
		case token.SequenceEntryType, token.MappingKeyType:
			blocks = enter(blocks, t.Position.Column)
			empty = next.Position.Column <= t.Position.Column
		case token.MappingValueType:
			if len(previous.Value) > maxKeyBytes {
				d.position(previous).fail("this key is longer than %d bytes, which is the limit: quote it if it is text", maxKeyBytes)
			}
			if len(flows) > 0 {
				flows[len(flows)-1].keyed = true
				empty = next.Type == token.CollectEntryType || next.Type == token.MappingEndType || next.Type == token.SequenceEndType
				break
			}
			column := previous.Position.Column
			blocks = enter(blocks, column)
			if blocks[len(blocks)-1].keys++; blocks[len(blocks)-1].keys > maxKeys {
				d.position(previous).fail("this map has more than %d keys, which is the limit: split the scenario", maxKeys)
			}
			if len(blocks) == 2 && blocks[1].keys == 1 {
				maps = append(maps, nil)
			}
			if len(blocks) == 2 && i >= 2 && tokens[i-2].Position.Line < previous.Position.Line {
				maps[len(maps)-1] = append(maps[len(maps)-1], i-1)
			}
			empty = next.Position.Column < column || next.Position.Column == column && next.Type != token.SequenceEntryType
		default: // No other token nests or leaves a value empty.
		}
		if empty {
			if empties++; empties > maxEmptyValues {
				d.position(t).fail("more than %d values are empty, which is the limit: fill them in or remove them", maxEmptyValues)
			}
		}
		d.checkDepth(t, len(blocks)+len(flows))
	}
	return maps
}

// enter closes the blocks that are indented past column, and opens one there if none is open.
func enter(blocks []level, column int) []level {
	blocks = slices.DeleteFunc(blocks, func(l level) bool { return l.column > column })
	if len(blocks) == 0 || blocks[len(blocks)-1].column < column {
		return append(blocks, level{column: column})
	}
	return blocks
}
