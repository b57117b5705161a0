// Package sim tests whole clusters inside one process. The nodes are real, and
// their disks, network and time are simulated.
//
// A seed fixes the settings, the kinds and times of the faults, and what each
// client asks. It does not fix how goroutines are scheduled, nor Raft's election
// timeouts, which come from crypto/rand. So a seed repeats a kind of run, not the
// run itself: repeat a failing one with -count. A failure prints the faults and
// the nodes' logs in one sequence.
//
//	go test ./test/sim -run Simulation -seeds 500
package sim
