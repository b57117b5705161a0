// Package transfer moves data between the keyspace and Redis's formats: DUMP
// payloads, RDB files and append-only files.
//
// What Redis has no place for rides in aux fields, which it skips.
//
// Invariants:
//   - Writing a keyspace and loading the result gives the same keyspace.
//   - Writing holds a bounded part of a list or a stream at a time.
//   - Loading takes all of its input or returns an error. It does not undo:
//     after an error the caller rolls back, or discards the keyspace.
package transfer

// The names of aux fields.
const (
	auxCreated = "ctime"
	// auxPurpose marks a file that millrace wrote, and holds its [Purpose].
	auxPurpose = "millrace"
	// auxMeta leads the name of an entry of the keyspace's metadata.
	auxMeta = "millrace-meta:"
	// auxQueue follows a stream, and holds some of its queue state.
	auxQueue = "millrace-queue"
)

// The metadata that a file carries.
const (
	// metaOrigin holds the prints of the files that lay in the folder when it was imported.
	metaOrigin = "origin"
	// metaScripts leads the names of loaded scripts.
	metaScripts = "script:"
)

// Purpose says why millrace wrote an RDB file. It is empty in other servers' files.
type Purpose string

// The purposes.
const (
	Saved    Purpose = "save"
	Exported Purpose = "export"
)
