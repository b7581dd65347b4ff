import { useState } from "react";
import { useLead, useLeader, useValue } from "tabonce/react";

export function Hooks() {
  const [name, setName] = useState("one");
  const [value, leads, leader] = [useValue(name), useLead(name), useLeader("service")];
  const working = useLead(`${name} job`, async ({ signal }) => {
    globalThis.jobs = (globalThis.jobs ?? 0) + 1;
    await new Promise((resolve) => signal.addEventListener("abort", resolve));
    globalThis.jobs--;
  });
  const text = `first ${name}: ${value} ${leads} ${working} ${leader?.local}`;
  globalThis.renders?.push(text);
  const known = useValue(name, null);
  globalThis.knownValues?.push(`${name}: ${known}`);
  globalThis.setName = setName;
  return <output>{text}</output>;
}
