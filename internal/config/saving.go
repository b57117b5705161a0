package config

import (
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
)

// Saving says when and where Redis's own file formats are read and written.
type Saving struct {
	SavePoints       []SavePoint
	StopOnSaveError  bool
	DBFilename       string
	AppendDirname    string
	AppendFilename   string
	LoadTruncatedAOF bool
	// OnSIGINT and OnSIGTERM hold options of SHUTDOWN.
	OnSIGINT, OnSIGTERM []string
}

// A SavePoint asks for a save when the last is so old and so much has changed.
type SavePoint struct{ Seconds, Changes int64 }

// RedisSavePoints is the default of save under appendonly no.
const RedisSavePoints = "3600 1 300 100 60 10000"

func (s *Saving) settings() []Setting {
	shutdownOptions := []string{"default", "save", "nosave", "now", "force"}
	return []Setting{
		{Name: "save", Words: true, Repeats: true, Value: savePoints(&s.SavePoints),
			Doc: "Pairs of seconds and changes after which the RDB file is written. Under appendonly no the default is " +
				RedisSavePoints + "."},
		{Name: "stop-writes-on-bgsave-error", Default: "yes", Value: yesNo(&s.StopOnSaveError),
			Doc: "Under appendonly no with save points, refuse writes while the RDB file cannot be written."},
		{Name: "shutdown-on-sigint", Default: "default", Words: true, Value: words(&s.OnSIGINT, shutdownOptions...),
			Doc: "How SIGINT stops the server: default, or SHUTDOWN's options save, nosave, now and force."},
		{Name: "shutdown-on-sigterm", Default: "default", Words: true, Value: words(&s.OnSIGTERM, shutdownOptions...),
			Doc: "The same for SIGTERM."},
		{Name: "dbfilename", Default: "dump.rdb", Fixed: true, Value: fileName(&s.DBFilename),
			Doc: "Name of the RDB file in dir."},
		{Name: "appenddirname", Default: "appendonlydir", Fixed: true, Value: fileName(&s.AppendDirname),
			Doc: "Name of the folder in dir from which Redis's append-only files are imported."},
		{Name: "appendfilename", Default: "appendonly.aof", Fixed: true, Value: fileName(&s.AppendFilename),
			Doc: "Name that Redis's append-only files start with."},
		{Name: "aof-load-truncated", Default: "yes", Value: yesNo(&s.LoadTruncatedAOF),
			Doc: "Import an append-only file whose last write is incomplete, without that write."},
	}
}

func savePoints(p *[]SavePoint) Value {
	return Value{
		Get: func() string {
			var pairs []string
			for _, point := range *p {
				pairs = append(pairs, fmt.Sprint(point.Seconds, point.Changes))
			}
			return strings.Join(pairs, " ")
		},
		Set: func(s string) error {
			*p = nil
			numbers := strings.Fields(s)
			for ; len(numbers) >= 2; numbers = numbers[2:] {
				seconds, badSeconds := strconv.ParseUint(numbers[0], 10, 31)
				changes, badChanges := strconv.ParseUint(numbers[1], 10, 63)
				if badSeconds != nil || badChanges != nil || seconds == 0 {
					break
				}
				*p = append(*p, SavePoint{int64(seconds), int64(changes)})
			}
			if len(numbers) > 0 {
				return errors.New("Invalid save parameters")
			}
			return nil
		},
	}
}

func fileName(p *string) Value {
	return Value{
		Get: text(p).Get,
		Set: func(s string) error {
			if *p = s; s != filepath.Base(s) || !filepath.IsLocal(s) {
				return errors.New("argument must be a name inside dir, not a path")
			}
			return nil
		},
	}
}
