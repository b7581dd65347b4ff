// What the asset build supplies.

/** The content-hashed names of the files that the loader fetches, relative to it. */
declare const RUNTIME_FILE: string;
declare const WASM_FILE: string;
/** The runtime as a classic script, which defines `tabonceRuntime`. */
declare const WORKER_FILE: string;

/** The name of a custom section that only this build's WASM has. */
declare const WASM_MARK: string;
/** Whether TinyGo compiled the library. */
declare const SMALL: boolean;

/** Becomes import(), with the comments that tell bundlers to leave it alone. Minifying would drop those. */
declare function IMPORT_URL<T>(url: string): Promise<T>;

/** Whether the module gets the WASM from "wasm_as_script". */
declare const WASM_AS_SCRIPT: boolean;
declare module "wasm_as_script" {
  const base64: string;
  export default base64;
}

/** The Go toolchain's wasm_exec.js, wrapped so that it defines its globals on `scope`. */
declare module "wasm_exec" {
  export default function defineGo(scope: object, reflect: object, global: object): void;
}

/** For tabonce/testing: the WASM that keeps everything in memory. */
declare module "testing_wasm" {
  const base64: string;
  export default base64;
}

/** The classic script, wrapped so that it takes `window` for the global object. */
declare module "loader_function" {
  export default function runLoader(window: object): void;
}
