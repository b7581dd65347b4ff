import react from "@vitejs/plugin-react";
import { defineConfig } from "vite";

export default defineConfig({
  plugins: [react()],
  server: {
    proxy: {
      "/api": { target: "http://127.0.0.1:3000", ws: true },
      // Only a page without native locks needs the arbiter.
      "/tabonce/ws": { target: "http://127.0.0.1:8080", ws: true },
    },
  },
});
