package main

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

// notifyVariable names the socket on which whoever started the server, systemd
// or daemonize, waits to hear that it is ready.
const notifyVariable = "NOTIFY_SOCKET"

func notifyReady(socket string) error {
	conn, err := net.Dial("unixgram", socket)
	if err != nil {
		return err
	}
	_, err = conn.Write([]byte("READY=1\n"))
	return errors.Join(err, conn.Close())
}

// daemonize runs the server in a session of its own. It returns once that is
// ready, or with the reason why it could not start.
func daemonize(args []string) error {
	dir, err := os.MkdirTemp("", "millrace")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir) //nolint:errcheck // It holds only the socket.
	socket := filepath.Join(dir, "ready")
	ready, listenErr := net.ListenPacket("unixgram", socket)
	self, selfErr := os.Executable()
	if err := errors.Join(listenErr, selfErr); err != nil {
		return err
	}

	// Once this process has gone, the server's writes to standard error fail.
	var said bytes.Buffer
	server := exec.Command(self, args...)
	server.Env = append(os.Environ(), notifyVariable+"="+socket)
	server.Stderr, server.SysProcAttr = &said, &syscall.SysProcAttr{Setsid: true}
	outcome := make(chan error, 2)
	go func() {
		err := server.Run()
		outcome <- fmt.Errorf("%s (%w)", strings.TrimPrefix(strings.TrimSpace(said.String()), "millrace: "), err)
	}()
	go func() {
		_, _, err := ready.ReadFrom(make([]byte, 64))
		outcome <- err
	}()
	return <-outcome
}
