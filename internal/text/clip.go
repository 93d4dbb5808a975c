package text

// Clip shortens text to at most limit characters, of which the last is then an ellipsis.
func Clip(text string, limit int) string {
	count, last := 0, 0
	for i := range text {
		if count == limit {
			return text[:last] + "…"
		}
		count, last = count+1, i
	}
	return text
}
