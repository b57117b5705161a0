//go:build linux

package main

import (
	"cmp"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/millrace-mq/millrace/internal/vfs"
	"golang.org/x/sync/errgroup"
)

// newSyncer returns a function that writes so many bytes over old blocks and
// syncs them, which is the least that a log can do.
func newSyncer(folder string) (func(bytes int) error, error) {
	const fileBytes = 64 << 20
	path, text := filepath.Join(folder, "synced"), vfs.AlignedBuffer(fileBytes)
	_, _ = rand.NewChaCha8([32]byte{}).Read(text) // it never fails
	if err := vfs.WriteFile(vfs.OS(), path, text); err != nil {
		return nil, err
	}
	f, err := vfs.OS().Open(path, vfs.Write|vfs.Direct)
	off := 0
	return func(bytes int) error {
		bytes = min(fileBytes, (bytes+vfs.BlockBytes-1)/vfs.BlockBytes*vfs.BlockBytes)
		if bytes == 0 {
			return nil
		} else if off+bytes > fileBytes {
			off = 0
		}
		_, err := f.WriteAt(text[:bytes], int64(off))
		off += bytes
		return cmp.Or(err, f.Sync())
	}, err
}

func syncLoop(s *server, w *workload) ([]figure, error) {
	sync, err := newSyncer(s.folder)
	syncs, start := 0, time.Now()
	for ; err == nil && time.Since(start) < s.duration; syncs++ {
		err = sync(w.payload)
	}
	rate := float64(syncs) / time.Since(start).Seconds()
	return []figure{{rate / 1000, "k syncs/s"}, {1e6 / rate, "µs each"}, {rate * float64(w.payload) / megabyte, "MB/s"}}, err
}

// readLimit returns how many bytes a second the disk gives of the server's
// files, to a few readers that do nothing else and pass by the page cache.
func (s *server) readLimit() (float64, error) {
	const readers, enoughBytes = 4, 2 << 30
	var total atomic.Int64
	var reading errgroup.Group
	reading.SetLimit(readers)
	start := time.Now()
	err := s.eachFile(func(found *os.File) error {
		if info, err := found.Stat(); err != nil || info.IsDir() || total.Load() > enoughBytes {
			return err
		}
		reading.Go(func() error {
			f, err := vfs.OS().Open(found.Name(), vfs.Read|vfs.Direct)
			if errors.Is(err, os.ErrNotExist) {
				return nil
			} else if err != nil {
				return err
			}
			for buf, off := vfs.AlignedBuffer(megabyte), int64(0); err == nil; off += megabyte {
				var n int
				n, err = f.ReadAt(buf, off)
				total.Add(int64(n))
			}
			if errors.Is(err, io.EOF) {
				err = nil
			}
			return vfs.Close(f, err)
		})
		return nil
	})
	err = errors.Join(err, reading.Wait())
	return float64(total.Load()) / time.Since(start).Seconds(), err
}
