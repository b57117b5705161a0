package millrace_test

import (
	"context"
	"strings"
	"testing"

	"github.com/millrace-mq/millrace"
)

func TestTheContextStopsTheServerAndFreesItsFolder(t *testing.T) {
	options := millrace.Options{Dir: t.TempDir()}
	for range 2 {
		ctx, stop := context.WithCancel(t.Context())
		server, err := millrace.Start(ctx, options)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := millrace.Start(ctx, options); err == nil {
			t.Error("a second server opened the folder")
		}
		stop()
		if err := server.Wait(); err != nil {
			t.Fatal(err)
		}
	}
}

func TestABadSettingIsNamed(t *testing.T) {
	_, err := millrace.Start(t.Context(), millrace.Options{Settings: map[string]string{"maxmemory": "lots"}})
	if err == nil || !strings.Contains(err.Error(), "maxmemory") {
		t.Errorf("got %v", err)
	}
}
