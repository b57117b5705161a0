package cli

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/millrace-mq/millrace/internal/admin"
	"github.com/millrace-mq/millrace/internal/command"
)

const introduction = `Type a command, such as:  XADD jobs * task resize
  help COMMAND   shows its arguments, as in: help XREADGROUP
  help @GROUP    lists a group's commands
Tab completes, Up and Ctrl-R recall, Ctrl-C ends a wait, and Ctrl-D leaves.
The groups: %s
`

func help(w io.Writer, commands *command.Table, topic [][]byte) error {
	if len(topic) == 0 {
		_, err := fmt.Fprintf(w, introduction, strings.Join(groups(commands), " "))
		return err
	}
	name := strings.ToLower(string(bytes.Join(topic, []byte("|"))))
	var text []byte
	for _, s := range commands.All() {
		if s.Name == name || s.Parent != nil && s.Parent.Name == name || "@"+s.Family == name {
			text = fmt.Appendf(text, "\n  %s\n  summary: %s\n  group: %s\n", s.Usage(), s.Summary, s.Family)
		}
	}
	if text == nil {
		return fmt.Errorf("no command or group is called %q", bytes.Join(topic, []byte(" ")))
	}
	_, err := w.Write(append(text, '\n'))
	return err
}

func groups(commands *command.Table) (names []string) {
	for _, s := range commands.All() {
		if s.Family != admin.LeftOutFamily {
			names = append(names, "@"+s.Family)
		}
	}
	return slices.Compact(names)
}
