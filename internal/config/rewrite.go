package config

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"
	"github.com/millrace-mq/millrace/internal/resp"
	"github.com/millrace-mq/millrace/internal/vfs"
)

// Rewrite makes c.File say what c does, with userLines as its users. Comments,
// and the lines of settings that still hold, stay as they are. Changed settings
// go at the end, where no include can override them.
func Rewrite(c *Config, userLines []string) error {
	inFile, err := Load([]string{c.File})
	if err != nil {
		return err
	}
	stale, added := []string{"user"}, []string(nil)
	was := inFile.Settings()
	for i, s := range c.Settings() {
		if value := s.Get(); value != was[i].Get() {
			stale, added = append(stale, s.Names()...), append(added, s.Name+" "+quoted(value))
		}
	}
	for _, line := range userLines {
		words := strings.Fields(line)
		for i, word := range words {
			words[i] = quoted(word)
		}
		added = append(added, strings.Join(words, " "))
	}

	content, err := readText(c.File)
	if err != nil {
		return err
	}
	var lines []string
	for line := range bytes.Lines(content) {
		if words := bytes.Fields(line); len(words) == 0 || !slices.Contains(stale, strings.ToLower(string(words[0]))) {
			lines = append(lines, string(bytes.TrimSuffix(line, []byte("\n"))))
		}
	}
	return WriteLines(c.File, append(lines, added...))
}

func quoted(word string) string {
	if q := string(resp.AppendQuoted(nil, []byte(word))); len(q) > len(word)+2 || word == "" || strings.ContainsAny(word, " '") {
		return q
	}
	return word
}

// WriteLines replaces a config or ACL file, whole or not at all.
func WriteLines(path string, lines []string) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	} else if !os.IsNotExist(err) {
		return err
	}
	if err := renameio.WriteFile(path, []byte(strings.Join(lines, "\n")+"\n"), 0o600); err != nil {
		return err
	}
	return vfs.OS().SyncDir(filepath.Dir(path))
}
