package test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/millrace-mq/millrace/internal/config"
)

func TestPackagedConfigsAreSafe(t *testing.T) {
	t.Parallel()
	for kind, bind := range map[string][]string{"deb": config.Default().Bind, "docker": {"*", "-::*"}} {
		cfg, err := config.Load([]string{filepath.Join("../packaging", kind, "millrace.conf")})
		if err != nil {
			t.Fatal(err)
		}
		if !cfg.ProtectedMode || !cfg.AppendOnly || cfg.AppendFsync != config.FsyncAlways || !slices.Equal(cfg.Bind, bind) {
			t.Errorf("%s: %+v", kind, cfg)
		}
	}
}

func TestTheSuggestedSettingsLoad(t *testing.T) {
	t.Parallel()
	text, err := os.ReadFile("../packaging/deb/millrace.conf")
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "millrace.conf")
	if err := os.WriteFile(path, regexp.MustCompile(`(?m)^# ([a-z-]+ \S+)$`).ReplaceAll(text, []byte("$1")), 0o600); err != nil {
		t.Fatal(err)
	}
	if cfg, err := config.Load([]string{path}); err != nil || cfg.Password == "" {
		t.Errorf("with the comment marks taken off: %v", err)
	}
}
