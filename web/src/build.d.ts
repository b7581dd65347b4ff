// What the asset build supplies.

/** The content-hashed names of the files that the loader fetches, relative to it. */
declare const RUNTIME_FILE: string;
declare const WASM_FILE: string;

/** The Go toolchain's wasm_exec.js, wrapped so that it defines its globals on `scope`. */
declare module "wasm_exec" {
  export default function defineGo(scope: object, reflect: object): void;
}
