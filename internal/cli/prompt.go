package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/chzyer/readline"
	"github.com/millrace-mq/millrace/internal/command"
)

// interact runs the lines that are typed at a prompt.
func (s *session) interact() error {
	helper := &assistant{commands: s.commands}
	editor, err := readline.NewEx(&readline.Config{
		Painter: helper, AutoComplete: helper, FuncGetWidth: columns,
		HistoryLimit: historyLines, HistorySearchFold: true, DisableAutoSaveHistory: true, EOFPrompt: "\n",
	})
	if err != nil {
		return err
	}
	defer editor.Close() //nolint:errcheck // It has no file open.
	past := history{path: historyPath(), commands: s.commands}
	lines, err := past.load()
	complain(err)
	for _, line := range lines {
		complain(editor.SaveHistory(line))
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	complain(s.connect(ctx))
	stop()
	// A Ctrl-C that falls between a command and the prompt must not end the session.
	signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	for {
		editor.SetPrompt(s.prompt())
		helper.promptColumns.Store(int64(widthOf([]rune(s.prompt()))))
		line, err := editor.Readline()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case errors.Is(err, readline.ErrInterrupt), err == nil && strings.TrimSpace(line) == "":
			continue
		case err != nil:
			return err
		}
		complain(errors.Join(editor.SaveHistory(line), past.add(line)))
		args, err := split([]byte(line))
		switch {
		case isQuit(args):
			return nil
		case calls(args, "clear"):
			_, err = readline.ClearScreen(os.Stdout)
		case len(args) > 0:
			err = s.runInterruptibly(args)
		}
		complain(err)
	}
}

func complain(err error) {
	if errors.Is(err, errInterrupted) {
		fmt.Fprintln(os.Stderr)
	} else if err != nil && !errors.Is(err, ErrReported) {
		fmt.Fprintln(os.Stderr, "Error:", err)
	}
}

func (s *session) prompt() string {
	_, text := s.address()
	if s.database != 0 {
		text += fmt.Sprintf("[%d]", s.database)
	}
	if s.inMulti {
		text += "(TX)"
	}
	return text + "> "
}

// columns returns the terminal's width, or the usual one if it has none set.
func columns() int { return cmp.Or(max(0, readline.GetScreenWidth()), 80) }

func widthOf(text []rune) int { return readline.Runes{}.WidthAll(text) }

// assistant gives the editor, on its goroutine, hints and completions.
type assistant struct {
	commands      *command.Table
	promptColumns atomic.Int64
}

// Paint adds as much of the hint as fits on the row, and steps back over it.
func (a *assistant) Paint(line []rune, cursor int) []rune {
	room := columns() - int(a.promptColumns.Load()) - widthOf(line) - 1
	if room < 12 || cursor < len(line) || slices.Contains(line, '\n') {
		return line
	}
	text := hint(a.commands, string(line), room-1)
	if text == "" {
		return line
	} else if line[len(line)-1] != ' ' {
		text = " " + text
	}
	return []rune(fmt.Sprintf("%s\x1b[2m%s\x1b[0m\x1b[%dD", string(line), text, len(text)))
}

// Do returns the endings of the word before the cursor, and that word's length.
func (a *assistant) Do(line []rune, cursor int) (endings [][]rune, typed int) {
	before := string(line[:cursor])
	start := strings.LastIndexByte(before, ' ') + 1
	typed = len(before) - start
	for _, word := range completions(a.commands, before[:start], before[start:]) {
		endings = append(endings, []rune(word[typed:]+" "))
	}
	return endings, typed
}
