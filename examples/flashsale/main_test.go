package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace-mq/millrace/examples/internal/demo"
)

func TestEveryCouponIsSoldOnceAndWrittenOnce(t *testing.T) {
	// Like standard output, a file takes writes from several goroutines.
	out, err := os.Create(filepath.Join(t.TempDir(), "out"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = out.Close() })
	if err := demo.Run(t.Context(), "", out, sale{buyers: 3000, coupons: 200}.run); err != nil {
		t.Fatal(err)
	}
	printed, err := os.ReadFile(out.Name())
	for _, want := range []string{"dies holding", "takes over", "200 ordered", "All agree: 200 sold, 0 in stock, 200 in the stream, 200 in the database."} {
		if !strings.Contains(string(printed), want) {
			t.Errorf("no %q in:\n%s%v", want, printed, err)
		}
	}
}
