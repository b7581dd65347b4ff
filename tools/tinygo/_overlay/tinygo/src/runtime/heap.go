package runtime

import "unsafe"

// TinyGo's collector visits the heap in blocks of 16 bytes, so one large value
// slows every later collection. These do the same work a word of states at a time.

const (
	blocksPerWord = 8 * blocksPerStateByte
	wordOfTails   = uint64(blockStateByteAllTails) * 0x0101010101010101

	// How many JavaScript values Go takes hold of between collections. TinyGo's 32 is one collection a call.
	finalizerGCThreshold = 2048
)

// stateWord holds the states of b and the blocks after it. b is a multiple of blocksPerWord.
func (b gcBlock) stateWord() *uint64 {
	return (*uint64)(unsafe.Add(metadataStart, b/blocksPerStateByte))
}

func alloc(size uintptr, layout unsafe.Pointer) unsafe.Pointer {
	if size == 0 {
		return alloc_zero(size, layout)
	}
	if size > 1<<31 {
		runtimeFatal("out of memory")
	}
	blocks := (size + unsafe.Sizeof(objHeader{}) + bytesPerBlock - 1) / bytesPerBlock
	pointer := popFreeRange(blocks)
	if pointer == nil {
		pointer = makeRoom(blocks)
	}

	// An object is a run of tails, and its last block is the head.
	block := blockFromAddr(uintptr(pointer))
	head := block + gcBlock(blocks) - 1
	for block < head {
		if block%blocksPerWord == 0 && block+blocksPerWord <= head {
			*block.stateWord() = wordOfTails
			block += blocksPerWord
		} else {
			block.setState(blockStateTail)
			block++
		}
	}
	head.setState(blockStateHead)

	size = blocks*bytesPerBlock - unsafe.Sizeof(objHeader{})
	(*objHeader)(unsafe.Add(pointer, size)).layout = parseGCLayout(layout)
	memzero(pointer, size)
	return pointer
}

//go:noinline
func makeRoom(blocks uintptr) unsafe.Pointer {
	if free := runGC(); free < (uintptr(metadataStart)-heapStart)/3 {
		growHeap()
	}
	if finalizersQueued {
		finalizersQueued = false
		wakeFinalizer()
	}
	for {
		if pointer := popFreeRange(blocks); pointer != nil {
			return pointer
		}
		if !growHeap() {
			runtimeFatal("out of memory")
		}
	}
}

// growHeap adds half, where TinyGo doubles: WebAssembly never gives memory back.
func growHeap() bool {
	if wasm_memory_grow(wasmMemoryIndex, wasm_memory_size(wasmMemoryIndex)/2) < 0 {
		return false
	}
	setHeapEnd(uintptr(wasm_memory_size(wasmMemoryIndex)) * wasmPageSize)
	return true
}

func (b gcBlock) findHead() gcBlock {
	for b.state() == blockStateTail {
		b++
		for b%blocksPerWord == 0 && b+blocksPerWord <= endBlock && *b.stateWord() == wordOfTails {
			b += blocksPerWord
		}
	}
	return b
}

// findStart returns the first block of the object whose head is b.
func (b gcBlock) findStart() gcBlock {
	for b > 0 && (b-1).state() == blockStateTail {
		b--
		for b%blocksPerWord == 0 && b > 0 && *(b - blocksPerWord).stateWord() == wordOfTails {
			b -= blocksPerWord
		}
	}
	return b
}

// freeDownToMark frees the blocks before b, and returns the last that it freed.
func (b gcBlock) freeDownToMark() gcBlock {
	for b > 0 && (b-1).state() != blockStateMark {
		b--
		b.free()
		for b%blocksPerWord == 0 && b > 0 {
			// A mark has both of its bits set, and they are four apart.
			word := (b - blocksPerWord).stateWord()
			if *word&(*word<<blocksPerStateByte)&wordOfTails != 0 {
				break
			}
			*word = 0
			b -= blocksPerWord
		}
	}
	return b
}

func sweep() (freeBytes uintptr) {
	freeRanges = nil
	for end := endBlock; end > 0; {
		start := end.freeDownToMark()
		if start < end {
			insertFreeRange(start.pointer(), uintptr(end-start))
			freeBytes += uintptr(end-start) * bytesPerBlock
		}
		if start == 0 {
			break
		}
		(start - 1).unmark()
		end = (start - 1).findStart()
	}
	return freeBytes
}
