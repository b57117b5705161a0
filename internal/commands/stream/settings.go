package stream

import (
	"slices"
	"strings"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/resp"
)

// A setting is an option of XGROUP CONFIG or XCFGSET, bound to its field.
type setting struct {
	name  string // in lower case
	parse func(option string, value []byte) error
	write func(w *resp.Writer)
	redis bool // Redis has it too, so its errors are Redis's
}

// number is a setting that 0 or "" turns off.
func number(name string, field *int64, highest int64) setting {
	return setting{name: name, parse: func(option string, value []byte) (err error) {
		if *field = 0; len(value) > 0 {
			*field, err = parseOption(option, value, 0, highest)
		}
		return err
	}, write: func(w *resp.Writer) { w.Int(*field) }}
}

func text(name string, field *string) setting {
	return setting{name: name, parse: func(_ string, value []byte) error {
		*field = string(value)
		return nil
	}, write: func(w *resp.Writer) { w.BulkString(*field) }}
}

func parseSettings(settings []setting, args [][]byte) error {
	// A command that Redis could have been sent gets its error.
	likeRedis := slices.ContainsFunc(settings, func(s setting) bool { return s.redis })
	seen := make([]bool, len(settings))
	for ; len(args) > 0; args = args[2:] {
		i := 0
		for i < len(settings) && !command.Is(args[0], settings[i].name) {
			i++
		}
		switch {
		case i == len(settings) && !likeRedis:
			return errUnknownOption(args[0])
		case i == len(settings) || settings[i].redis && len(args) == 1:
			return command.ErrSyntax
		}
		likeRedis = likeRedis && settings[i].redis
		option := strings.ToUpper(settings[i].name)
		if seen[i] {
			return resp.Errorf("ERR %s specified multiple times", option)
		}
		if seen[i] = true; len(args) == 1 {
			return errNoValue(option)
		}
		if err := settings[i].parse(option, args[1]); err != nil {
			return err
		}
	}
	return nil
}

func writeSettings(w *resp.Writer, settings []setting) {
	r := beginRecord(w, len(settings))
	for _, s := range settings {
		s.write(r.name(s.name))
	}
}
