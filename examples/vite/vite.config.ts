import { defineConfig } from "vite";

export default defineConfig({
  server: {
    proxy: { "/tabonce/ws": { target: "http://127.0.0.1:8080", ws: true } },
  },
});
