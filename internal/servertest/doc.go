// Package servertest runs millrace and Redis for tests, and talks to them.
//
// Most tests of a command need no Go. For the list family:
//
// Write cases in testdata/transcripts/list.txt (README.md there explains the
// notation), leaving the replies out. Have Redis fill them in, read the diff,
// and run them:
//
//	export REDIS_SERVER=/path/to/redis-server
//	go test ./test -run Transcripts/^list$ -record
//	go test ./test -run Transcripts/^list$
//
// Then describe each command's syntax in gen/list.go (package gen explains the
// templates). That feeds three seeded tests: Differential compares replies,
// wake-ups, notifications and data with Redis's; Replay checks that the log
// and checkpoints bring the data back; Undo, that a rollback does.
//
//	go test ./test -run '(Differential|Replay|Undo)/^list$' -seeds 20 -steps 3000
//
// A failure is cut down to a few commands and printed as a transcript.
//
// For anything else:
//
//	s := servertest.Start(t, servertest.Options{Clock: servertest.NewClock()})
//	c := s.Dial()
//	c.Want(`+OK`, "SET", "k", "v", "PX", "100")
//	before := c.Digest()
//	s.Restart() // a power cut
//	diff := s.Dial().Digest().Diff(before)
package servertest
