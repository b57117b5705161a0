package main

import (
	"strings"
	"testing"

	"github.com/millrace-mq/millrace/examples/internal/demo"
)

func TestRun(t *testing.T) {
	var out strings.Builder
	if err := demo.Run(t.Context(), "", &out, run); err != nil {
		t.Fatal(err)
	}
	if got := out.String(); strings.Count(got, "could not reach kai\n") != 2 || !strings.Contains(got, "sent to lin\n") ||
		!strings.HasSuffix(got, "set aside the mail to kai after 2 deliveries\nsent to kai\n0 entries are left\n") {
		t.Errorf("got:\n%s", out.String())
	}
}
