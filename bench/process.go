//go:build linux

package main

import (
	"fmt"
	"net"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// A process is one program of a server, which can be ended and started again.
type process struct {
	argv    []string
	data    string
	address string // plain TCP
	// The load may come through TLS or a Unix socket instead.
	loadNetwork, loadAddress string

	cmd    *exec.Cmd
	exited chan struct{}
	log    strings.Builder
}

func (p *process) start() error {
	cmd, exited := exec.Command(p.argv[0], p.argv[1:]...), make(chan struct{})
	cmd.Stdout, cmd.Stderr = &p.log, &p.log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() {
		_ = cmd.Wait()
		close(exited)
	}()
	p.cmd, p.exited = cmd, exited
	return nil
}

// await returns once try succeeds, unless the process ends or too long passes.
func (p *process) await(try func() error) error {
	for start := time.Now(); ; {
		select {
		case <-p.exited:
			return fmt.Errorf("%s exited:\n%s", p.argv[0], &p.log)
		case <-time.After(2 * time.Millisecond):
		}
		if err := try(); err == nil || time.Since(start) > patience {
			return err
		}
	}
}

// serve starts the process, and returns once it answers reads.
func (p *process) serve() error {
	if err := p.start(); err != nil {
		return err
	}
	return p.awaitReads()
}

// awaitReads waits out loading, and in a cluster also elections and catching up.
func (p *process) awaitReads() error {
	return p.await(func() error {
		_, err := p.ask("EXISTS s")
		return err
	})
}

// ask sends an inline command on a new connection.
func (p *process) ask(command string) (bulks []string, err error) {
	socket, err := net.Dial("tcp", p.address)
	if err != nil {
		return nil, err
	}
	defer func() { _ = socket.Close() }()
	return exchange(socket, command)
}

// exchange sends an inline command, and returns the bulk strings of its reply.
func exchange(socket net.Conn, command string) (bulks []string, err error) {
	if err = socket.SetDeadline(time.Now().Add(patience)); err == nil {
		_, err = socket.Write([]byte(command + "\r\n"))
	}
	s := scanner{onBulk: func(_ int, text []byte) { bulks = append(bulks, string(text)) }}
	in := make([]byte, 16<<10)
	for have, scanned, replies := 0, 0, 0; replies == 0 && err == nil; {
		var n int
		if n, err = socket.Read(in[have:]); err == nil {
			have += n
			n, replies, err = s.scan(in[scanned:have])
			scanned += n
		}
	}
	return bulks, err
}

// signal ends the process, and any that it forked.
func (p *process) signal(signal syscall.Signal) {
	if p.cmd != nil {
		_ = syscall.Kill(-p.cmd.Process.Pid, signal)
		<-p.exited
		p.cmd = nil
	}
}

// freeAddresses returns n different addresses on loopback.
func freeAddresses(n int) ([]string, error) {
	var all []string
	for range n {
		free, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer func() { _ = free.Close() }()
		all = append(all, free.Addr().String())
	}
	return all, nil
}

func portOf(address string) string { return address[strings.LastIndexByte(address, ':')+1:] }
