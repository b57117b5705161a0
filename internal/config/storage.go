package config

// Storage says where and how data is kept.
type Storage struct {
	Dir         string
	AppendOnly  bool
	AppendFsync Fsync
	ChunkBytes  int
	// CheckpointLogBytes is the least log that is worth a checkpoint.
	CheckpointLogBytes int64
	LogPrepareBytes    int64
	ChunkCacheBytes    int64
	DiskReserveBytes   int64
}

// Fsync says when the log is synced.
type Fsync string

// The choices of appendfsync.
const (
	FsyncAlways   Fsync = "always"
	FsyncEverySec Fsync = "everysec"
	FsyncNo       Fsync = "no"
)

func (s *Storage) settings() []Setting {
	return []Setting{
		{Name: "dir", Default: "./millrace-data", Fixed: true, Value: text(&s.Dir),
			Doc: "Folder that holds the data. With a config file the default is the current folder."},
		{Name: "appendonly", Default: "yes", Fixed: true, Value: yesNo(&s.AppendOnly),
			Doc: "Keep a log of every write. With no, what was written since the last save is lost in a crash."},
		{Name: "appendfsync", Default: string(FsyncAlways),
			Value: oneOf(&s.AppendFsync, string(FsyncEverySec), string(FsyncAlways), string(FsyncNo)),
			Doc:   "When the log is synced: always (before each reply), everysec, or no (when the system chooses)."},
		{Name: "checkpoint-log-bytes", Alias: "auto-aof-rewrite-min-size", Default: "64mb", Value: size(&s.CheckpointLogBytes, 0),
			Doc: "Size of the log at which a checkpoint starts. A small chunk cache or disk lowers it; much changed data raises it."},
		{Name: "log-prepare-bytes", Default: "80mb", Fixed: true, Value: size(&s.LogPrepareBytes, 0),
			Doc: "Log that a new folder writes in advance, so that its first syncs are as quick as later ones."},
		{Name: "chunk-bytes", Default: "64kb", Value: size(&s.ChunkBytes, 16),
			Doc: "Size at which a chunk of a stream or list is sealed."},
		{Name: "chunk-cache-bytes", Default: "256mb", Value: size(&s.ChunkCacheBytes, 0),
			Doc: "Memory for the sealed chunks of streams and lists. The rest of them is only on disk."},
		{Name: "disk-reserve-bytes", Default: "2gb", Value: size(&s.DiskReserveBytes, 0),
			Doc: "Free disk space below which commands that add data are refused. At most an eighth of the available space is reserved."},
	}
}
