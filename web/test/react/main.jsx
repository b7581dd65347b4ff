import { hydrateRoot } from "react-dom/client";
import "tabonce";
import { app } from "./app.jsx";

globalThis.renders = [];
globalThis.knownValues = [];
globalThis.root = hydrateRoot(document.querySelector("div"), app());
