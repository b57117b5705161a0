// Package crash simulates one real node on a fake disk and clock, under random
// commands and faults.
//
// The run is a series of actions: a command, a timer, a step of a checkpoint or
// a restart. Each ends when every goroutine waits, so a seed repeats the run.
// After each change to the disk, a copy of it loses power and a second node
// starts on the copy. That is a crash point.
//
// The model is what clients could read of the running node. A crash point must
// hold exactly what they read before its action or after it, and only the latter
// once any client has been sent a byte.
//
//	go test ./test/crash -v -run Simulation -seeds 200
package crash
