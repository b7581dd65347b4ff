// The memory of a TinyGo program, and the JavaScript values that the program refers to.
//
// A reference is 64 bits, as syscall/js defines it: a number is itself, undefined
// is zero, and any other value is a NaN that holds its type and an index.

const nanHead = 0x7ff80000;
const typeFlags: Record<string, number> = { string: 2, symbol: 3, function: 4 };
/** NaN, 0, null, true and false come first, and have no type flag. */
const untyped = 5;

// One reference, seen three ways.
const bits = new BigInt64Array(1);
const float = new Float64Array(bits.buffer);
const halves = new Int32Array(bits.buffer);

const decoder = new TextDecoder();

export class Memory {
  private readonly table: unknown[];
  private readonly counts: number[];
  private readonly indexes: Map<unknown, number>;
  private readonly freeIndexes: number[] = [];
  /** Short strings by address. Most are the names of properties, and decoding is slow. */
  private readonly names: string[] = Array(256).fill("");
  private bytes = new Uint8Array();
  private words = new Int32Array();

  constructor(
    go: object,
    private readonly buffer: () => ArrayBuffer,
  ) {
    this.table = [NaN, 0, null, true, false, globalThis, go];
    this.counts = this.table.map(() => Infinity);
    this.indexes = new Map(this.table.map((value, index) => [value, index]));
  }

  ref(value: unknown): bigint {
    this.encode(value);
    return bits[0];
  }

  value(ref: bigint): unknown {
    bits[0] = ref;
    return this.decode();
  }

  release(ref: bigint): void {
    bits[0] = ref;
    const index = halves[0];
    if (--this.counts[index] > 0) return;
    this.indexes.delete(this.table[index]);
    this.table[index] = undefined;
    this.freeIndexes.push(index);
  }

  values(address: number, count: number): unknown[] {
    const { words } = this.current();
    const values = [];
    for (let at = address >> 2; values.length < count; at += 2) {
      halves[0] = words[at];
      halves[1] = words[at + 1];
      values.push(this.decode());
    }
    return values;
  }

  slice(address: number, size: number): Uint8Array {
    return this.current().bytes.subarray(address, address + size);
  }

  text(address: number, size: number): string {
    const { bytes } = this.current();
    const slot = address % this.names.length;
    const name = this.names[slot];
    let same = name.length === size;
    for (let i = 0; same && i < size; i++) same = bytes[address + i] === name.charCodeAt(i) && name.charCodeAt(i) < 128;
    if (same) return name;
    const text = decoder.decode(this.slice(address, size));
    if (size < 32) this.names[slot] = text;
    return text;
  }

  setPair(address: number, first: number, second: number): void {
    const { words } = this.current();
    words[address >> 2] = first;
    words[(address >> 2) + 1] = second;
  }

  setResult(address: number, value: unknown, detail: number): void {
    this.encode(value);
    this.setPair(address, halves[0], halves[1]);
    this.words[(address >> 2) + 2] = detail;
  }

  /** Growing the memory empties the old views. */
  private current(): this {
    if (this.bytes.length === 0) {
      this.bytes = new Uint8Array(this.buffer());
      this.words = new Int32Array(this.buffer());
    }
    return this;
  }

  private encode(value: unknown): void {
    if (value === undefined || (value && typeof value === "number")) {
      float[0] = (value as number | undefined) ?? 0;
      return;
    }
    let index = this.indexes.get(value);
    if (index === undefined) {
      index = this.freeIndexes.pop() ?? this.table.length;
      this.table[index] = value;
      this.counts[index] = 0;
      this.indexes.set(value, index);
    }
    this.counts[index]++;
    halves[0] = index;
    halves[1] = nanHead | (index < untyped ? 0 : (typeFlags[typeof value] ?? 1));
  }

  private decode(): unknown {
    return Number.isNaN(float[0]) ? this.table[halves[0]] : float[0] || undefined;
  }
}
