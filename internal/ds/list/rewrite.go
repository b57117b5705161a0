package list

import (
	"slices"
	"sort"

	"github.com/millrace-mq/millrace/internal/ds/chunk"
)

// A rewriter builds the runs that replace edited ones, each in page order. It
// either copies what stays into pieces, which frees what is removed, or names
// it with narrower runs of the old chunk.
type rewriter struct {
	list   *List
	loader chunk.Loader
	// spilledBudget is how many more bytes may be copied out of chunks that are
	// on disk. It lets a busy list stay compact, and keeps one LREM from
	// pulling a whole backlog into memory.
	spilledBudget int
	out           []run

	old        run
	page       page // of old; nil if that is not copied
	piece      buffer
	pieceBytes int
	firstOut   int
}

func (l *List) newRewriter(ld chunk.Loader) rewriter {
	return rewriter{list: l, loader: ld, spilledBudget: 2 * l.chunkBytes}
}

// begin starts on r, which will gain up to extra bytes.
func (w *rewriter) begin(r run, extra int) (err error) {
	l, c := w.list, r.chunk
	w.old, w.page, w.firstOut = r, nil, len(w.out)
	if r.inChunk == 1 && !l.editable(c.Len()) {
		return nil // one large element
	}
	if c.Spilled() {
		if c.Resident() == 0 || r.share() > w.spilledBudget {
			return nil
		}
		w.spilledBudget -= r.share()
	}
	if w.page, err = w.loader.Load(c); err != nil {
		return err
	}
	if w.pieceBytes = w.page.size(r.span) + extra; !l.editable(w.pieceBytes) {
		w.pieceBytes = l.pieceBytes()
	}
	return nil
}

// keep carries over some of the old run's elements.
func (w *rewriter) keep(s span) {
	if w.page == nil {
		if s.len() > 0 {
			w.out = append(w.out, run{chunk: w.old.chunk, span: s, inChunk: w.old.inChunk})
		}
		return
	}
	for from, to := int(s.from), int(s.to); from < to; {
		elem := w.page.at(from)
		w.add(elem)
		from++
		room := w.piece.free()
		fit := sort.Search(to-from, func(k int) bool { return w.page.size(spanOf(from, from+k+1)) > room })
		if fit > 0 {
			w.piece.extend(w.page, spanOf(from, from+fit))
			from += fit
		}
	}
}

func (w *rewriter) add(elem []byte) {
	if need := len(elem) + slotBytes; need > w.piece.free() {
		w.flush()
		if need > w.pieceBytes {
			w.out = append(w.out, seal(pageOf(elem), spanOf(0, 1)))
			return
		}
		w.piece = newBuffer(w.pieceBytes, w.old.reversed)
	}
	w.piece.push(elem)
}

func (w *rewriter) flush() {
	switch b := &w.piece; {
	case b.len() == 0:
	case b.free() > len(b.page)/4:
		w.out = append(w.out, seal(b.take()))
	default:
		w.out = append(w.out, seal(b.page, b.span))
	}
	w.piece = buffer{}
}

// end puts the runs made since begin in list order.
func (w *rewriter) end() {
	w.flush()
	if w.old.reversed {
		slices.Reverse(w.out[w.firstOut:])
	}
}
