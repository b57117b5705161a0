package vfs

// Transfer is one read or write of a file.
type Transfer struct {
	Name          string
	Written       bool
	Offset, Bytes int64
	// OpenedBytes is the size that the file had when it was opened.
	OpenedBytes int64
}

// Watch returns fsys, which now calls see after each transfer, on the goroutine
// that made it.
func Watch(fsys FS, see func(Transfer)) FS { return watchedFS{fsys, see} }

type watchedFS struct {
	FS
	see func(Transfer)
}

func (w watchedFS) Open(name string, mode Mode) (File, error) {
	f, err := w.FS.Open(name, mode)
	if err != nil {
		return nil, err
	}
	size, err := f.Size()
	if err != nil {
		return nil, Close(f, err)
	}
	return &watchedFile{f, name, size, w.see}, nil
}

type watchedFile struct {
	File
	name        string
	openedBytes int64
	see         func(Transfer)
}

func (f *watchedFile) ReadAt(b []byte, offset int64) (int, error) {
	n, err := f.File.ReadAt(b, offset)
	f.see(Transfer{f.name, false, offset, int64(n), f.openedBytes})
	return n, err
}

func (f *watchedFile) WriteAt(b []byte, offset int64) (int, error) {
	n, err := f.File.WriteAt(b, offset)
	f.see(Transfer{f.name, true, offset, int64(n), f.openedBytes})
	return n, err
}
