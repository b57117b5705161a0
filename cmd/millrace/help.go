package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/millrace-mq/millrace/internal/config"
)

const usage = `millrace is a durable message queue server that speaks Redis's protocol.

Usage:
  millrace [redis.conf] [--name value ...]   serve
  millrace export [--valkey] DIR NEWDIR      write DIR's data as a folder that Redis loads
  millrace --version

Examples:
  millrace                                   serve 127.0.0.1:6379 from ./millrace-data
  millrace --port 7000 --dir /var/lib/millrace
  millrace --bind 0.0.0.0 --requirepass "$PASSWORD"

Settings, with their defaults:
`

func printHelp(w io.Writer) error {
	var help strings.Builder
	for _, s := range config.Default().Settings() {
		if s.Doc != "" {
			fmt.Fprintf(&help, "  --%s %s\n        %s\n", s.Name, s.Default, s.Doc)
		}
	}
	_, err := io.WriteString(w, usage+help.String())
	return err
}
