package jobs

func discard(events <-chan Event) {
	select {
	case <-events:
	default:
	}
}

func trySend[T any](to chan<- T, value T) {
	select {
	case to <- value:
	default:
	}
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
