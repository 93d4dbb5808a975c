package history

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
)

// kinds names each kind of entry in a file. A file is JSON lines under gzip, such as {"sent":{...}}, with the looks last.
var kinds = map[string]Entry{
	"opened": (*Opened)(nil), "named": (*Named)(nil), "unread": (*Unread)(nil), "failed": (*Failed)(nil), "exited": (*Exited)(nil),
	"waiting": (*Waiting)(nil), "sent": (*Sent)(nil), "answered": (*Answered)(nil), "undelivered": (*Undelivered)(nil), "handled": (*Handled)(nil),
	"ending": (*Ending)(nil), "withdrawn": (*Withdrawn)(nil),
	"positioned": (*Positioned)(nil), "out_of_range": (*OutOfRange)(nil), "fetched": (*Fetched)(nil),
	"looked_up": (*LookedUp)(nil), "joining": (*Joining)(nil), "joined": (*Joined)(nil), "synced": (*Synced)(nil),
	"beat": (*Beat)(nil), "assigned": (*Assigned)(nil), "committing": (*Committing)(nil), "deleting": (*Deleting)(nil),
	"feeding": (*Feeding)(nil), "driven": (*Driven)(nil), "drained": (*Drained)(nil),
}

const lookKind = "look"

// maxLine is above the longest line that a history within its limits can have.
const maxLine = 2 << 30

// Write saves the history.
func (h History) Write(file io.Writer) error {
	names := map[reflect.Type]string{}
	for name, entry := range kinds {
		names[reflect.TypeOf(entry)] = name
	}
	packed, _ := gzip.NewWriterLevel(file, gzip.BestSpeed) // The level is valid.
	buffered := bufio.NewWriterSize(packed, 1<<16)
	lines := json.NewEncoder(buffered)
	for _, entry := range h.Entries {
		if err := lines.Encode(map[string]Entry{names[reflect.TypeOf(entry)]: entry}); err != nil {
			return err
		}
	}
	for _, look := range h.Looks {
		if err := lines.Encode(map[string]Look{lookKind: look}); err != nil {
			return err
		}
	}
	return errors.Join(buffered.Flush(), packed.Close())
}

// Read reads what Write has saved.
func Read(file io.Reader) (History, error) {
	var h History
	unpacked, err := gzip.NewReader(file)
	if err != nil {
		return h, err
	}
	lines := bufio.NewScanner(unpacked)
	lines.Buffer(nil, maxLine)
	for number := 1; lines.Scan(); number++ {
		if len(h.Entries) > MaxEntries {
			return h, fmt.Errorf("it has more than %d entries", MaxEntries)
		}
		// A line that is cut short is reported as the end of the file that it is.
		if err := h.add(lines.Bytes()); err != nil && lines.Err() == nil {
			return h, fmt.Errorf("line %d: %w", number, err)
		}
	}
	return h, lines.Err()
}

func (h *History) add(line []byte) error {
	name, body, _ := bytes.Cut(bytes.TrimPrefix(line, []byte(`{"`)), []byte(`":`))
	body = bytes.TrimSuffix(body, []byte("}"))
	if string(name) == lookKind {
		h.Looks = append(h.Looks, Look{})
		return json.Unmarshal(body, &h.Looks[len(h.Looks)-1])
	}
	kind, known := kinds[string(name)]
	if !known {
		return errors.New("this release does not know that kind of entry, so it may need a newer Highwater")
	}
	entry, _ := reflect.TypeAssert[Entry](reflect.New(reflect.TypeOf(kind).Elem()))
	h.Entries = append(h.Entries, entry)
	return json.Unmarshal(body, entry)
}
