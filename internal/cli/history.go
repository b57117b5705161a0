package cli

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"
	"github.com/millrace-mq/millrace/internal/admin"
	"github.com/millrace-mq/millrace/internal/command"
)

const historyLines = 1000

// history is the file of past lines.
type history struct {
	path     string // empty for none
	commands *command.Table
}

func historyPath() string {
	path, given := os.LookupEnv("MILLRACE_HISTORY")
	if home, err := os.UserHomeDir(); !given && err == nil {
		return filepath.Join(home, ".millrace_history")
	}
	return path
}

// load returns the last lines, and now and then cuts the file down to them.
func (h history) load() ([]string, error) {
	text, err := os.ReadFile(h.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	lines := strings.FieldsFunc(harmless(string(text)), func(r rune) bool { return r == '\n' })
	recent := lines[max(0, len(lines)-historyLines):]
	if len(lines) >= 2*historyLines {
		err = renameio.WriteFile(h.path, []byte(strings.Join(recent, "\n")+"\n"), 0o600)
	}
	return recent, err
}

// add appends, so that sessions side by side keep each other's lines.
func (h history) add(line string) error {
	if h.path == "" || mayHoldSecret(h.commands, line) {
		return nil
	}
	f, err := os.OpenFile(h.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = f.WriteString(line + "\n")
	return errors.Join(err, f.Close())
}

// mayHoldSecret holds too for a line that is no valid call: it may be a
// mistyped AUTH, or a password pasted alone.
func mayHoldSecret(commands *command.Table, line string) bool {
	args, _ := split([]byte(line))
	if len(args) == 0 {
		return true
	}
	s, err := commands.Find(args)
	if err != nil || s.Family == admin.LeftOutFamily {
		return true
	}
	for i := range args {
		if s.Secret != nil && s.Secret(args, i) {
			return true
		}
	}
	return false
}
