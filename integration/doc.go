// Package integration runs unmodified Redis clients, job frameworks and tools
// against the millrace binary, and its console in Chromium. Start it with the
// script "run" in this folder.
//
// Every client queues the same jobs and works them off. Three are special:
//   - "flaky" fails until its third attempt, as counted on the server.
//   - "delayed" is queued first, and is due two seconds later.
//   - "crash" is in the middle of the backlog. While a worker holds it, the
//     server is killed with SIGKILL and started again.
//
// A client in another language is a program that takes the server's URL and
// the jobs' names. It prints "done NAME ATTEMPT WAITED_MS" for each job, and
// exits once the server says that all are complete. To have the server crashed
// it prints "crash" and waits for a line of input.
//
// cluster_test.go takes the clients' Sentinel modes through two failovers.
package integration
