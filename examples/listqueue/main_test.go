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
	if out.String() != "did resize\ndied during encode\ndid encode\ndid publish\n" {
		t.Errorf("got:\n%s", out.String())
	}
}
