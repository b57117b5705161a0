package config_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-mq/millrace/internal/config"
	"golang.org/x/text/encoding/unicode"
)

func write(t *testing.T, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func load(t *testing.T, args ...string) *config.Config {
	t.Helper()
	c, err := config.Load(args)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "port 7000\n# a comment's quote\nbind 10.0.0.1 -::1\nrequirepass \"p w\\x21é\"\nmaxmemory 2gb\nhz 100\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	if err != nil {
		t.Fatal(err)
	}
	for name, content := range map[string]string{
		"clean": clean, "CRLF": strings.ReplaceAll(clean, "\n", "\r\n"), "BOM": "\ufeff" + clean, "UTF-16": utf16,
		"no last line end": strings.TrimSpace(clean), "indented": strings.ReplaceAll(clean, "\n", " \n\n\t"),
		"capitals": strings.NewReplacer("port ", "PORT\t", "2gb", "2GB").Replace(clean),
	} {
		c := load(t, write(t, t.TempDir(), "redis.conf", content))
		if c.Port != 7000 || !slices.Equal(c.Bind, []string{"10.0.0.1", "-::1"}) || c.Password != "p w!é" || c.MaxMemoryBytes != 2<<30 || c.Dir != "." {
			t.Errorf("%s: got %+v", name, c.Network)
		}
	}
}

func TestFlagsWinOverTheFileAndItsIncludes(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "a.inc", "port 1\ntimeout 1\nmaxclients 1\n")
	main := write(t, dir, "redis.conf", "include "+dir+"/*.inc\nport 2\ntimeout 2\n")
	if c := load(t, main, "--port", "3", "--slowlog-log-slower-than", "-1", "--dir=x"); c.Port != 3 || c.IdleSeconds != 2 ||
		c.MaxClients != 1 || c.SlowlogMicros != -1 || c.Dir != "x" {
		t.Errorf("got %+v", c)
	}
}

func TestAFileBringsRedisDefaultsAndFlagsTakeItsForms(t *testing.T) {
	c := load(t, write(t, t.TempDir(), "redis.conf", "dir /data\naclfile users.acl\nsave 1 1\n"), "--maxmemory 1kb", "--save")
	if c.ACLFile != "/data/users.acl" || c.Bind[0] != "*" || c.MaxMemoryBytes != 1024 || len(c.SavePoints) > 0 {
		t.Errorf("got %+v", c)
	}
}

func TestMistakesNameTheLineAndNoSecret(t *testing.T) {
	for line, want := range map[string]string{
		"prot 1":                   `"prot": unknown setting`,
		"port 70000":               "between 0 and 65535",
		"port":                     "needs a value",
		"maxmemory 1.5gb":          "must be a memory value",
		"requirepass hunter2 # me": "takes one value",
		`requirepass "hunter2`:     "unbalanced quotes",
		"replicaof 10.0.0.1 6379":  "not supported",
		"cluster-enabled yes":      "not supported",
		"loadmodule /x.so":         "not supported",
		"include /no/such/file":    "no such file",
		"# a\rport 1":              "carriage return",
		"include SELF":             "include each other",
	} {
		dir := t.TempDir()
		path := write(t, dir, "redis.conf", "\n"+strings.Replace(line, "SELF", dir+"/redis.conf", 1))
		_, err := config.Load([]string{path})
		if err == nil || !strings.HasPrefix(err.Error(), path+":2: ") || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want %s", line, err, want)
		}
	}
}

func TestEverySettingReadsItsOwnText(t *testing.T) {
	c, names := config.Default(), map[string]bool{}
	for _, s := range c.Settings() {
		if text := s.Get(); s.Set(text) != nil || s.Get() != text {
			t.Errorf("%s does not read back %q", s.Name, text)
		}
		for _, name := range s.Names() {
			if names[name] {
				t.Errorf("%s is declared twice", name)
			}
			names[name] = true
		}
	}
}

func TestRewriteKeepsCommentsAndLoadsTheSame(t *testing.T) {
	path := write(t, t.TempDir(), "redis.conf", "# keep me\nport 7000\nmaxmemory 1mb\nuser old on\n")
	c := load(t, path, "--maxmemory", "5", "--requirepass", "a \"b'\n", "--bind", "::1", "127.0.0.2")
	if err := config.Rewrite(c, []string{`user new on ~it's`}); err != nil {
		t.Fatal(err)
	}
	again := load(t, path)
	for i, s := range again.Settings() {
		if want := c.Settings()[i].Get(); s.Get() != want {
			t.Errorf("%s is %q, want %q", s.Name, s.Get(), want)
		}
	}
	content, err := os.ReadFile(path)
	if err != nil || !strings.HasPrefix(string(content), "# keep me\nport 7000\n") ||
		len(again.Users) != 1 || !slices.Equal(again.Users[0], []string{"new", "on", "~it's"}) {
		t.Errorf("got %q, %v", content, err)
	}
}

func FuzzSet(f *testing.F) {
	f.Add(uint(0), "normal 1kb 0 0")
	f.Fuzz(func(t *testing.T, which uint, text string) {
		settings := config.Default().Settings()
		if s := settings[which%uint(len(settings))]; s.Set(text) == nil {
			if shown := s.Get(); s.Set(shown) != nil || s.Get() != shown {
				t.Errorf("%s took %q but not %q", s.Name, text, shown)
			}
		}
	})
}
