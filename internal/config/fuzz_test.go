package config_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/resp"
)

// FuzzFile checks that a file is refused by its line, or else takes a new
// password by CONFIG REWRITE and keeps every other setting.
func FuzzFile(f *testing.F) {
	f.Add("# note\r\nport 7000\r\nsave 1 2\r\nsave 3 4\r\nrequirepass \"a\\x00 b\"\r\nuser u on '>p q'\r\n", "it's")
	f.Add("\xff\xfep\x00o\x00r\x00t\x00 \x001\x00\n\x00", "#")
	f.Add("client-output-buffer-limit pubsub 1mb 1kb 9\nrename-command GET \"\"\nnotify-keyspace-events KEA\nmaxmemory-clients 5%", "")
	path := filepath.Join(f.TempDir(), "millrace.conf")
	f.Fuzz(func(t *testing.T, content, password string) {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		errInclude := errors.New("it would read other files")
		if errors.Is(config.ReadLines(path, func(line []byte) error {
			if words, _ := resp.SplitWords(line); len(words) > 0 && string(bytes.ToLower(words[0])) == "include" {
				return errInclude
			}
			return nil
		}), errInclude) {
			return
		}
		c, err := config.Load([]string{path})
		if err != nil {
			if !strings.HasPrefix(err.Error(), path+":") {
				t.Errorf("the error names no line: %v", err)
			}
			return
		}
		if err := errors.Join(c.Set("requirepass", password), config.Rewrite(c, nil)); err != nil {
			t.Fatal(err)
		}
		again, err := config.Load([]string{path})
		if err != nil {
			t.Fatal(err)
		}
		loaded := again.Settings()
		for i, s := range c.Settings() {
			if got := loaded[i].Get(); got != s.Get() {
				t.Errorf("%s was %q and is %q", s.Name, s.Get(), got)
			}
		}
	})
}
