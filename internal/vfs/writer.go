package vfs

const (
	// The disk serves requests in turn, so the log waits for at most one write
	// of this size...
	writerBufferBytes = 128 << 10
	// ...and its sync, which empties the drive's cache, for at most this much.
	writerSyncBytes = 16 << 20
)

// Writer fills a new file in the background of the log. It writes directly
// and in small steps, so that no backlog of dirty pages can hold up a sync.
type Writer struct {
	fs      FS
	name    string
	file    File
	buf     []byte
	flushed int64
	err     error // the first failure
}

// NewWriter creates name. The caller must call Finish.
func NewWriter(fs FS, name string) (*Writer, error) {
	f, err := fs.Open(name, Create|Direct)
	if err != nil {
		return nil, err
	}
	return &Writer{fs: fs, name: name, file: f, buf: AlignedBuffer(writerBufferBytes)[:0]}, nil
}

// Len returns how many bytes have been written.
func (w *Writer) Len() int64 { return w.flushed + int64(len(w.buf)) }

// Write implements io.Writer.
func (w *Writer) Write(p []byte) (n int, err error) {
	for n < len(p) && w.err == nil {
		copied := copy(w.buf[len(w.buf):cap(w.buf)], p[n:])
		w.buf, n = w.buf[:len(w.buf)+copied], n+copied
		if len(w.buf) == cap(w.buf) {
			w.flush()
			if w.err == nil && w.flushed%writerSyncBytes == 0 {
				w.err = w.file.Sync()
			}
		}
	}
	return n, w.err
}

func (w *Writer) flush() {
	padded := w.buf[:(len(w.buf)+BlockBytes-1)/BlockBytes*BlockBytes]
	clear(padded[len(w.buf):])
	_, w.err = w.file.WriteAt(padded, w.flushed)
	w.flushed, w.buf = w.Len(), w.buf[:0]
}

// Finish syncs and closes the file. If err or any step is a failure, it
// removes the file and returns that failure.
func (w *Writer) Finish(err error) error {
	if err != nil {
		w.err = err
	}
	if w.err == nil {
		w.flush()
	}
	if w.err == nil {
		w.err = w.file.Truncate(w.flushed)
	}
	if w.err == nil {
		w.err = w.file.Sync()
	}
	if w.err = Close(w.file, w.err); w.err != nil {
		_ = w.fs.Remove(w.name) // the first failure is the one to report
	}
	return w.err
}
