package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/node"
	"github.com/millrace-mq/millrace/internal/rdb"
	"github.com/millrace-mq/millrace/internal/vfs"
)

func export(args []string) error {
	dialect, server := rdb.Redis, "Redis"
	if i := slices.Index(args, "--valkey"); i >= 0 {
		dialect, server, args = rdb.Valkey, "Valkey", slices.Delete(args, i, i+1)
	}
	if len(args) < 2 || strings.HasPrefix(args[0], "--") || strings.HasPrefix(args[1], "--") {
		return errors.New("usage: millrace export DIR NEWDIR [--valkey] [redis.conf] [--name value ...]")
	}
	cfg, err := config.Load(args[2:])
	if err != nil {
		return err
	}
	cfg.Dir = args[0]
	bar := startProgress()
	report, err := node.Export(bar.reading("exporting", cfg.Dir, 2), cfg, args[1], dialect)
	bar.stop()
	if errors.Is(err, vfs.ErrLocked) {
		return fmt.Errorf("%w: stop the server first, or fetch a copy from it with redis-cli --rdb", err)
	} else if err != nil {
		return suggestCheck(err, cfg.Dir)
	}
	fmt.Printf("Wrote %d keys to %s. It loads in %s, with or without appendonly.\n", report.Keys, args[1], report.LoadsIn)
	if len(report.Dropped) > 0 {
		fmt.Printf("%s will drop:\n  %s\n", server, strings.Join(report.Dropped, "\n  "))
	}
	return nil
}
