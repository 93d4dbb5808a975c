package text

import "strings"

// Closest returns the candidate that word is most likely a slip for, or "" if none is near.
func Closest(word string, candidates []string) string {
	word = strings.ToLower(word)
	best, limit := "", min(1+len(word)/4, 4)
	for _, candidate := range candidates {
		if max(len(word)-len(candidate), len(candidate)-len(word)) > limit {
			continue
		}
		if d := distance(word, strings.ToLower(candidate)); d <= limit && d < len(word) {
			best, limit = candidate, d-1
		}
	}
	return best
}

// distance counts insertions, deletions, substitutions and swaps of neighbours.
func distance(a, b string) int {
	older, previous, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		older, previous, row = previous, row, older
		row[0] = i + 1
		for j := range len(b) {
			substitution := previous[j]
			if a[i] != b[j] {
				substitution++
			}
			row[j+1] = min(substitution, previous[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
