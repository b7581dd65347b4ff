// Values are stored as JSON in UTF-8, and undefined as no bytes at all.

const decoder = new TextDecoder("utf-8", { fatal: true });

/** Throws a TypeError for a value that JSON would silently empty. */
export function stringify(value: unknown): string {
  // Stringifying first rules out cycles. Checking in a replacer would be several times slower.
  const text = JSON.stringify(value) ?? "";
  check(value);
  return text;
}

export function check(value: unknown): void {
  if (typeof value === "function" || typeof value === "symbol") refuse(typeof value);
  if (typeof value === "object" && value !== null) checkObject(value);
}

function checkObject(value: object): void {
  const { toJSON } = value as { toJSON?: unknown };
  const plain: unknown = typeof toJSON === "function" ? toJSON.call(value, "") : value;
  if (typeof plain !== "object" || plain === null) return;
  if (Array.isArray(plain)) {
    for (const item of plain) check(item);
  } else if (Object.getPrototypeOf(plain) === Object.prototype) {
    // Most objects are literals, which need neither the tests below nor a list of their values.
    for (const name in plain) check((plain as Record<string, unknown>)[name]);
  } else {
    const tag = Object.prototype.toString.call(plain);
    if (tag !== "[object Object]") refuse(tag.slice(8, -1));
    const items = Object.values(plain);
    if (items.length === 0 && isInstance(plain)) refuse("an instance with no public fields");
    for (const item of items) check(item);
  }
}

/** Tells a class's objects from literals, of whichever frame. */
function isInstance(value: object): boolean {
  const prototype: object | null = Object.getPrototypeOf(value);
  return prototype !== null && Object.getPrototypeOf(prototype) !== null;
}

function refuse(kind: string): never {
  throw new TypeError(`JSON cannot hold this type: ${kind}.`);
}

export const parse = (realm: typeof globalThis, text: string): unknown => (text ? realm.JSON.parse(text) : undefined);

export type Decoded = { value: unknown } | undefined;

/** Returns undefined for bytes that are not JSON, which a Go tab may have stored. */
export function decode(realm: typeof globalThis, bytes: Uint8Array): Decoded {
  try {
    return { value: parse(realm, decoder.decode(bytes)) };
  } catch {
    return undefined;
  }
}

/** The text of whatever was thrown. */
export function describe(error: unknown): string {
  try {
    return String(error);
  } catch {
    return "a value that cannot be shown";
  }
}
