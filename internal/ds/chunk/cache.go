package chunk

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/millrace-mq/millrace/internal/vfs"
)

// Cache keeps a folder's chunk files, and a bounded part of them in memory.
//
// Queues are read in order and mostly once, so recent use says little, and
// chunks leave in the order they came. Those just spilled, which consumers near
// the end are about to want, wait apart from those read back, so that replaying
// history cannot push them out.
type Cache struct {
	folder
	buffers   sync.Pool     // of *readBuffer
	reads     chan struct{} // holds one for each in progress
	readBytes atomic.Int64

	mu            sync.Mutex
	capacity      int64
	unspilled     int64
	spilled, read fifo
	stepEnded     sync.Cond
}

// readShare is the part of the cache that chunks read back can always have.
const readShare = 4

// NewCache returns a cache of the chunk files in dir, with no budget yet.
func NewCache(fs vfs.FS, dir string) *Cache {
	k := &Cache{folder: folder{fs: fs, dir: dir, files: map[int64]*file{}}, reads: make(chan struct{}, maxReads)}
	k.stepEnded.L = &k.mu
	return k
}

// SetBudget bounds the memory for chunks, give or take the last one read. Up to
// unspilledBytes of it is taken by chunks that are not on disk yet.
func (k *Cache) SetBudget(bytes, unspilledBytes int64) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.capacity, k.unspilled = max(bytes-unspilledBytes, bytes/readShare), unspilledBytes
	k.trim()
}

// Stats describes a cache.
type Stats struct {
	CachedBytes    int64 // of spilled chunks that are also in memory
	UnspilledBytes int64 // at most
	ReadBytes      int64 // from disk, so far
	Files          int64
	FileBytes      int64
	LiveBytes      int64 // of FileBytes, as of the last checkpoint
}

// Stats may be called from any goroutine.
func (k *Cache) Stats() (s Stats) {
	if totals := k.totals.Load(); totals != nil {
		s = *totals
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	s.CachedBytes, s.UnspilledBytes, s.ReadBytes = k.spilled.bytes+k.read.bytes, k.unspilled, k.readBytes.Load()
	return s
}

// Peek returns c's bytes if they are in memory.
func (k *Cache) Peek(c *Chunk) ([]byte, bool) {
	r := c.memory.Load()
	if r == nil {
		return nil, false
	}
	if r.ahead.Load() != nil {
		if next := r.ahead.Swap(nil); next != nil {
			go k.Prefetch(next)
		}
	}
	return r.data, true
}

// Load implements [Loader], waiting for the disk if need be. Damage is a
// *vfs.DamageError.
func (k *Cache) Load(c *Chunk) ([]byte, error) {
	if data, ok := k.Peek(c); ok {
		return data, nil
	}
	for {
		s := c.slot.Load()
		data, err := k.fetch(s)
		// A checkpoint may have moved the chunk and removed its old file meanwhile.
		if err == nil || c.slot.Load() == s {
			k.Peek(c) // sets off the read-ahead
			return data, err
		}
	}
}

// Prefetch tries to bring c into memory. Any failure is left for Load to report.
func (k *Cache) Prefetch(c *Chunk) { _, _ = k.fetch(c.slot.Load()) }

// admit takes in a chunk that has been read back.
func (k *Cache) admit(c *Chunk, r *resident) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if c.memory.CompareAndSwap(nil, r) {
		k.read.push(c)
		k.trim()
	}
}

// adopt gives chunks their places in a file that has been synced.
func (k *Cache) adopt(slots []*slot) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, s := range slots {
		if s.chunk.slot.Swap(s) == nil {
			k.spilled.push(s.chunk)
		}
	}
	k.trim()
}

func (k *Cache) trim() {
	for k.spilled.bytes+k.read.bytes > k.capacity {
		switch {
		// The newest stays, or a chunk larger than the cache could not be prefetched.
		case len(k.read.chunks) > 1 && k.read.bytes > k.capacity/readShare:
			k.read.evict()
		case len(k.spilled.chunks) > 0:
			k.spilled.evict()
		default:
			return
		}
	}
}

// evictRetired frees the chunks of files that no checkpoint names any more.
func (k *Cache) evictRetired() {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, q := range []*fifo{&k.spilled, &k.read} {
		q.chunks = slices.DeleteFunc(q.chunks, func(c *Chunk) bool {
			retired := !c.slot.Load().file.named
			if retired {
				q.release(c)
			}
			return retired
		})
	}
}

type fifo struct {
	chunks []*Chunk
	bytes  int64
}

func (q *fifo) push(c *Chunk) {
	q.chunks = append(q.chunks, c)
	q.bytes += int64(c.size)
}

func (q *fifo) evict() {
	q.release(q.chunks[0])
	q.chunks[0], q.chunks = nil, q.chunks[1:]
}

func (q *fifo) release(c *Chunk) {
	c.memory.Store(nil)
	q.bytes -= int64(c.size)
}
