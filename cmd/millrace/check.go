package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/millrace-mq/millrace/internal/check"
	"github.com/millrace-mq/millrace/internal/rdb"
	"github.com/millrace-mq/millrace/internal/vfs"
)

const checkUsage = `Verify the data folder of a stopped server, or save what is left of a damaged one.

Usage:
  millrace check DIR
  millrace check --repair DIR [NEWDIR]

Examples:
  millrace check /var/lib/millrace
  millrace check --repair /var/lib/millrace          writes /var/lib/millrace-repaired
  millrace check --repair ./data /mnt/other/data

DIR is never changed. A check reads every log sector, checkpoint piece, chunk and RDB file, lists
all damage and what a repair would lose, and exits with 1 if there is any. NEWDIR must be new or
empty, and needs room for the data. A repair exits with 0 once it has written NEWDIR.
`

func runCheck(args []string) error {
	repair := slices.Contains(args, "--repair")
	dirs := slices.DeleteFunc(args, func(arg string) bool { return arg == "--repair" })
	if len(dirs) == 0 || len(dirs) > 2 || len(dirs) == 2 && !repair ||
		slices.ContainsFunc(dirs, func(arg string) bool { return arg == "" || strings.HasPrefix(arg, "-") }) {
		return errors.New("usage: millrace check DIR, or millrace check --repair DIR [NEWDIR]")
	}
	var err error
	if repair {
		err = repairFolder(dirs[0], dirs[1:])
	} else {
		err = checkFolder(dirs[0])
	}
	if errors.Is(err, vfs.ErrLocked) {
		return fmt.Errorf("%w: stop the server first", err)
	}
	return err
}

func checkFolder(dir string) error {
	bar := startProgress()
	report, err := check.Folder(bar.reading("checking", dir, 1), dir)
	if bar.stop(); err != nil {
		return err
	}
	printFindings(report, "A repair would lose")
	switch {
	case len(report.Damage) == 0:
		fmt.Printf("%s is sound, and holds %s.\n", dir, countKeys(report))
		return nil
	case report.Clustered:
		return fmt.Errorf("%s is damaged: if its cluster still has a majority, replace this node; if not, run millrace check --repair %s", dir, dir)
	case report.Unrepairable != "":
		return fmt.Errorf("%s is damaged, and %s: restore a backup", dir, report.Unrepairable)
	}
	return fmt.Errorf("%s is damaged: restore a backup, or run millrace check --repair %s", dir, dir)
}

func repairFolder(dir string, given []string) error {
	from, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	newDir := append(given, from+"-repaired")[0]
	if to, err := filepath.Abs(newDir); err != nil {
		return err
	} else if strings.HasPrefix(to, from+string(filepath.Separator)) {
		return fmt.Errorf("%s is inside %s, which a repair leaves alone", newDir, dir)
	}
	bar := startProgress()
	report, err := check.Repair(bar.reading("repairing", dir, 2), dir, newDir)
	if bar.stop(); err != nil {
		return err
	}
	if printFindings(report, "Lost"); report.Unrepairable != "" {
		return fmt.Errorf("nothing was written, since %s", report.Unrepairable)
	}
	if len(report.Lost) == 0 {
		fmt.Println("Nothing is lost.")
	}
	fmt.Printf("Wrote %s to %s. Start the server with --dir %s\n", countKeys(report), newDir, newDir)
	if report.Clustered {
		fmt.Println("It is a single node's folder: it can found a new cluster, but not rejoin the old one.")
	}
	return nil
}

func countKeys(report check.Report) string {
	if report.Keys == 1 {
		return "1 key"
	}
	return fmt.Sprint(report.Keys, " keys")
}

func printFindings(report check.Report, lostHeading string) {
	for _, damage := range report.Damage {
		fmt.Println(damage)
	}
	if len(report.Lost) > 0 {
		fmt.Printf("%s:\n  %s\n", lostHeading, strings.Join(report.Lost, "\n  "))
	}
	if report.Unnamed != "" {
		fmt.Println(report.Unnamed)
	}
}

// suggestCheck adds the next step to an error that is about damage in dir.
func suggestCheck(err error, dir string) error {
	if _, damaged := errors.AsType[*vfs.DamageError](err); damaged || errors.Is(err, rdb.ErrCorrupt) {
		return fmt.Errorf("%w; run millrace check %s", err, dir)
	}
	return err
}
