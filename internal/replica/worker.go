package replica

import "sync"

// A worker runs tasks in order. Adding one never waits: Raft bounds how many
// entries are outstanding.
type worker struct {
	mu    sync.Mutex
	tasks []func()
	wake  chan struct{}
}

func (w *worker) init() { w.wake = make(chan struct{}, 1) }

func (w *worker) add(task func()) {
	w.mu.Lock()
	w.tasks = append(w.tasks, task)
	w.mu.Unlock()
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

func (w *worker) take() (task func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.tasks) > 0 {
		task, w.tasks[0], w.tasks = w.tasks[0], nil, w.tasks[1:]
	}
	return task
}

func (w *worker) run(done <-chan struct{}) {
	for {
		select {
		case <-done:
			return
		default:
		}
		if task := w.take(); task != nil {
			task()
			continue
		}
		select {
		case <-done:
		case <-w.wake:
		}
	}
}
