// Command millrace is a durable message queue server that speaks Redis's protocol.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/millrace-mq/millrace/internal/cli"
	"github.com/millrace-mq/millrace/internal/node"
	"github.com/millrace-mq/millrace/internal/version"
)

func main() {
	err := run(os.Args[1:])
	if err == nil {
		return
	}
	if err != cli.ErrReported { //nolint:errorlint // Once wrapped, it has more to say.
		fmt.Fprintln(os.Stderr, "millrace:", strings.ReplaceAll(err.Error(), "\n", "; "))
	}
	os.Exit(1)
}

func run(args []string) error {
	name, rest := "", args
	if len(args) > 0 {
		name, rest = args[0], args[1:]
	}
	wantsHelp := slices.Contains(args, "--help") || name == "-h" || slices.Equal(rest, []string{"-h"})
	switch {
	case name == "cli": // its -h is the host, and a command's argument may be anything
		if err := cli.Run(rest, node.Table()); !errors.Is(err, flag.ErrHelp) {
			return err
		}
		return help("cli")
	case name == "help":
		return help(strings.Join(rest, " "))
	case (name == "export" || name == "check" || name == "cluster") && wantsHelp:
		return help(name)
	case name == "cluster":
		return runCluster(rest)
	case name == "check":
		return runCheck(rest)
	case name == "export":
		return export(rest)
	case wantsHelp:
		return help("serve")
	case name == "serve":
		return serve(rest)
	case name == "version", name == "--version", name == "-v":
		fmt.Printf("millrace %s (replies as Redis %s)\n", version.Own(), version.Redis)
		return nil
	}
	if _, err := os.Stat(name); err != nil && name != "" && !strings.HasPrefix(name, "--") {
		return fmt.Errorf("%q is no subcommand, and no config file (%w); see millrace help", name, errors.Unwrap(err))
	}
	return serve(args)
}
