//go:build linux

package main

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/millrace-mq/millrace/internal/vfs"
	"golang.org/x/sync/errgroup"
)

// syncLoop writes the payload over old blocks and syncs it, again and again,
// which is the least that a log can do.
func syncLoop(s *server, w *workload) (_ []figure, err error) {
	const fileBytes = 64 << 20
	path := filepath.Join(s.folder, "synced")
	if err := vfs.WriteFile(vfs.OS(), path, make([]byte, fileBytes)); err != nil {
		return nil, err
	}
	f, err := vfs.OS().Open(path, vfs.Write|vfs.Direct)
	if err != nil {
		return nil, err
	}
	block := vfs.AlignedBuffer(min(fileBytes, (w.payload+vfs.BlockBytes-1)/vfs.BlockBytes*vfs.BlockBytes))
	copy(block, letters(len(block)))
	syncs, start := 0, time.Now()
	for ; err == nil && time.Since(start) < s.duration; syncs++ {
		if _, err = f.WriteAt(block, int64(syncs%(fileBytes/len(block))*len(block))); err == nil {
			err = f.Sync()
		}
	}
	rate := float64(syncs) / time.Since(start).Seconds()
	return []figure{{rate / 1000, "k syncs/s"}, {1e6 / rate, "µs each"}, {rate * float64(len(block)) / megabyte, "MB/s"}}, vfs.Close(f, err)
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
