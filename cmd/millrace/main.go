// Command millrace is a durable message queue server that speaks Redis's protocol.
package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/millrace-mq/millrace/internal/version"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "millrace:", strings.ReplaceAll(err.Error(), "\n", "; "))
		os.Exit(1)
	}
}

func run(args []string) error {
	for _, arg := range args {
		if arg == "--help" || arg == "-h" && len(args) == 1 {
			return printHelp(os.Stdout)
		}
	}
	switch {
	case len(args) == 1 && (args[0] == "--version" || args[0] == "-v"):
		fmt.Printf("millrace %s (replies as Redis %s)\n", version.Own(), version.Redis)
		return nil
	case len(args) > 0 && args[0] == "export":
		return export(args[1:])
	}
	return serve(args)
}
