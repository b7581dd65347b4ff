package runtime

// TinyGo wakes the last goroutine to wait on a channel first, which would turn a
// page's calls around. Here the queue is a ring, and q.first is its newest member.

func (q *chanQueue) push(op *channelOp) {
	op.next = op
	if newest := q.first; newest != nil {
		op.next, newest.next = newest.next, op
	}
	q.first = op
}

func (q *chanQueue) pop(outcome uint32) *channelOp {
	for q.first != nil {
		oldest := q.first.next
		q.remove(oldest)
		// Another case of its select may have woken it already.
		if oldest.task.DataAtomicUint32().CompareAndSwap(chanOperationWaiting, outcome|oldest.index<<2) {
			return oldest
		}
	}
	return nil
}

func (q *chanQueue) remove(op *channelOp) {
	if q.first == nil || op.next == nil { // it was popped, or the channel closed
		return
	}
	before := q.first
	for before.next != op {
		before = before.next
	}
	before.next, op.next = op.next, nil
	if before == op {
		q.first = nil
	} else if q.first == op {
		q.first = before
	}
}
