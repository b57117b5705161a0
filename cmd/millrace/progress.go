package main

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/millrace-mq/millrace/internal/vfs"
	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// progress is a bar on standard error. It appears only on a terminal, and only
// once the work has lasted long enough to wonder about.
type progress struct {
	out    io.Writer
	mu     sync.Mutex
	bar    *progressbar.ProgressBar
	nextAt time.Time // of the next drawing; zero for never
}

func startProgress() *progress {
	if !term.IsTerminal(int(os.Stderr.Fd())) {
		return &progress{out: os.Stderr}
	}
	return &progress{out: os.Stderr, nextAt: time.Now().Add(300 * time.Millisecond)}
}

// watch returns the real disk, on which each read and write moves the bar to
// where measure says.
func (p *progress) watch(measure func(vfs.Transfer) (label string, done, total int64)) vfs.FS {
	if p.nextAt.IsZero() {
		return vfs.OS()
	}
	return vfs.Watch(vfs.OS(), func(t vfs.Transfer) {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.nextAt.IsZero() {
			return
		}
		label, done, total := measure(t)
		if total == 0 || time.Now().Before(p.nextAt) {
			return
		}
		if p.nextAt = time.Now().Add(100 * time.Millisecond); p.bar == nil {
			p.bar = progressbar.NewOptions(100, progressbar.OptionSetWriter(p.out), progressbar.OptionSetWidth(30),
				progressbar.OptionSetPredictTime(false), progressbar.OptionSetElapsedTime(true))
		}
		_ = p.bar.Set(int(min(99, 100*done/total))) // the work matters more than its picture
		p.bar.Describe(label)
	})
}

// loading follows each file that a starting server reads.
func (p *progress) loading() vfs.FS {
	return p.watch(func(t vfs.Transfer) (string, int64, int64) {
		if t.Written {
			return "", 0, 0
		}
		return "loading " + filepath.Base(t.Name), t.Offset + t.Bytes, t.OpenedBytes
	})
}

// reading follows work that reads all of dir so many times.
func (p *progress) reading(work, dir string, times int64) vfs.FS {
	const reserve = "millrace-reserve" // space that is set aside, and never read
	var read, written, total int64
	_ = fs.WalkDir(os.DirFS(dir), ".", func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err // the work will meet it too
		}
		if info, err := entry.Info(); err == nil && entry.Name() != reserve {
			total += info.Size()
		}
		return nil
	})
	return p.watch(func(t vfs.Transfer) (string, int64, int64) {
		if t.Written {
			written += t.Bytes
		} else {
			read += t.Bytes
		}
		if written == 0 {
			return work, read, times * total
		}
		return fmt.Sprintf("%s, %d MB written", work, written/1e6), read, times * total
	})
}

// Write writes to standard error, in place of the bar until that is next drawn.
func (p *progress) Write(text []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bar != nil {
		_ = p.bar.Clear()
	}
	return p.out.Write(text)
}

func (p *progress) stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bar != nil {
		_ = p.bar.Clear()
	}
	p.bar, p.nextAt = nil, time.Time{}
}
