// Package stats counts what the server does, for INFO, SLOWLOG and LATENCY.
package stats

import "strings"

// Counters is what CONFIG RESETSTAT clears.
type Counters struct {
	// Commands is indexed by command.Spec.ID.
	Commands []Command
	// Errors counts error replies by their code.
	Errors map[string]int64

	Processed, ErrorReplies     int64
	Connections, Rejected       int64
	InputBytes, OutputBytes     int64
	InputCutoffs, OutputCutoffs int64
	EvictedClients              int64
	// PeakBytes is the most memory that the data was seen to hold.
	PeakBytes int64
}

// NewCounters returns zero counters for so many commands.
func NewCounters(commands int) Counters {
	return Counters{Commands: make([]Command, commands), Errors: map[string]int64{}}
}

// Command counts the calls of one command.
type Command struct {
	Calls, Rejected, Failed int64
	Timing
}

// CountError counts an error reply.
func (c *Counters) CountError(reply string) {
	// Scripts make codes up, so they are bounded and kept fit for INFO.
	const maxCodes, codeBytes = 128, 32
	c.ErrorReplies++
	code, _, spaced := strings.Cut(reply, " ")
	if !spaced || len(code) > codeBytes || strings.ContainsAny(code, ":#\r\n") {
		code = "ERR"
	}
	if c.Errors[code] > 0 || len(c.Errors) < maxCodes {
		c.Errors[strings.Clone(code)]++
	}
}
