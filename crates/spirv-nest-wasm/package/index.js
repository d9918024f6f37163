// The package's main entry. Importing it loads the WebAssembly, so its functions work at once.
import { init } from "./api.js";

export * from "./api.js";

await init();
