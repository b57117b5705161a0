package main

import (
	"fmt"
	"strings"

	"github.com/millrace-mq/millrace/internal/cli"
	"github.com/millrace-mq/millrace/internal/config"
)

const usage = `millrace is a durable message queue server that speaks Redis's protocol.

Usage:
  millrace [serve] [redis.conf] [--name value ...]
  millrace cli [flags] [command ...]         send commands to a server
  millrace cluster                           run three nodes on this machine
  millrace export DIR NEWDIR                 write DIR's data as a folder that Redis loads
  millrace check [--repair] DIR [NEWDIR]     verify DIR, or save what is left of it
  millrace help [subcommand]                 show flags and examples
  millrace version

Examples:
  millrace                                   serve 127.0.0.1:6379 from ./millrace-data
  millrace --http 8080                       also serve the web console and /metrics
  millrace --port 7000 --dir /var/lib/millrace
  millrace --bind 0.0.0.0 --requirepass "$PASSWORD"
  millrace cli XADD jobs '*' task resize
`

const exportUsage = `Write the data of a stopped server as a folder that Redis or Valkey loads.

Usage:
  millrace export DIR NEWDIR [--valkey] [redis.conf] [--name value ...]

Examples:
  millrace export ./millrace-data ./for-redis
  millrace export /var/lib/millrace /var/lib/valkey --valkey
  millrace export ./data ./for-redis --databases 32    with the settings that it ran under

NEWDIR must be new or empty. The report names whatever the other server will drop.
`

func help(topic string) error {
	text, ok := map[string]string{
		"": usage, "serve": usage + settingsHelp(), "cli": cli.Usage, "cluster": clusterUsage, "export": exportUsage, "check": checkUsage,
	}[topic]
	if !ok {
		return fmt.Errorf("help knows serve, cli, cluster, export and check; for a command, try: millrace cli help %s", topic)
	}
	_, err := fmt.Print(text)
	return err
}

func settingsHelp() string {
	var text strings.Builder
	text.WriteString("\nSettings, with their defaults:\n")
	for _, s := range config.Default().Settings() {
		if s.Doc != "" {
			fmt.Fprintf(&text, "  --%s %s\n        %s\n", s.Name, s.Default, s.Doc)
		}
	}
	return text.String()
}
