package runner

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"highwater/internal/text"
)

// The bounds of a quoted entry.
const (
	quotedLines  = 24
	quotedFrames = 3
	quotedWidth  = 600
)

var (
	// entryStart is the start of an entry in Kafka's layout.
	entryStart = regexp.MustCompile(`^\[\d{4}-\d\d-\d\d [\d:,]+\] ([A-Z]+) `)
	// finalRefusal is an answer to a registration that asking again does not change (ClusterControlManager.registerBroker).
	// DUPLICATE_BROKER_REGISTRATION is not one: it ends with the session of the broker's last process.
	finalRefusal = regexp.MustCompile(`returned error (UNSUPPORTED_VERSION|INCONSISTENT_CLUSTER_ID|INVALID_REGISTRATION|BROKER_ID_NOT_REGISTERED)\b`)
)

// lastError returns a log's last ERROR or FATAL entry with its exceptions and the top of their stacks, or "".
// What the JVM itself prints as it dies counts as one.
func lastError(log []byte) string {
	lines := strings.Split(string(bytes.TrimSpace(log)), "\n")
	end := len(lines)
	for i, line := range slices.Backward(lines) {
		entry := entryStart.FindStringSubmatch(line)
		if entry != nil && (entry[1] == "ERROR" || entry[1] == "FATAL") ||
			strings.HasPrefix(line, "Terminating due to ") || strings.HasPrefix(line, `Exception in thread "main"`) {
			return shorten(lines[i:end])
		}
		if entry != nil {
			end = i
		}
	}
	return ""
}

func shorten(entry []string) string {
	var kept []string
	frames := 0
	for _, line := range entry {
		if frames++; !strings.HasPrefix(line, "\t") {
			frames = 0
		}
		if frames <= quotedFrames && line != "" {
			kept = append(kept, text.Clip(line, quotedWidth))
		}
	}
	// The last cause is the root one, so it is the middle that goes.
	if extra := len(kept) - quotedLines; extra > 0 {
		kept = slices.Replace(kept, quotedLines/2, quotedLines/2+extra+1, "...")
	}
	return strings.Join(kept, "\n")
}

// lastLine is for a log that holds no error.
func lastLine(log []byte) string {
	if log = bytes.TrimSpace(log); len(log) == 0 {
		return "its log is empty"
	}
	return "its log has no error, and ends with: " + text.Clip(string(log[bytes.LastIndexByte(log, '\n')+1:]), quotedWidth)
}

// seeksController reports whether a broker has got as far as asking to be registered (BrokerLifecycleManager).
func seeksController(log []byte) bool { return bytes.Contains(log, []byte(" is now STARTING")) }

// lastRefusal returns the broker's last word on its registration if that is a final refusal, or "".
func lastRefusal(log []byte) string {
	at := bytes.LastIndex(log, []byte("Unable to register broker "))
	if at < 0 || bytes.Contains(log[at:], []byte("Successfully registered broker ")) {
		return ""
	}
	line, _, _ := bytes.Cut(log[bytes.LastIndexByte(log[:at], '\n')+1:], []byte("\n"))
	if !finalRefusal.Match(line) {
		return ""
	}
	return text.Clip(string(line), quotedWidth)
}
