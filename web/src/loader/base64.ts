/** Compiles WASM that came inside a script. */
export function compileBase64(base64: string): Promise<WebAssembly.Module> {
  const text = atob(base64);
  return WebAssembly.compile(new Uint8Array(text.length).map((_, i) => text.charCodeAt(i)));
}
