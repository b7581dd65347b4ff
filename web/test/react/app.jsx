import { StrictMode } from "react";
import { Hooks } from "./hooks.jsx";

export const app = () => (
  <StrictMode>
    <Hooks />
  </StrictMode>
);
