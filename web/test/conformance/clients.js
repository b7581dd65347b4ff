import {
  equal,
  held,
  hold,
  inPage,
  isFree,
  it,
  locks,
  modes,
  never,
  ok,
  rejects,
  requestsFor,
  same,
  until,
} from "./framework.js";

const agentScript = new URL("agent.js", import.meta.url);
const agentPage = new URL("agent.html", import.meta.url);

/** Returns a function that makes a call in agent.js. */
const remote = (target) => (call, name) =>
  new Promise((resolve, reject) => {
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = ({ data }) => ("error" in data ? reject(data.error) : resolve(data.value));
    target.postMessage([call, name], { transfer: [port2], targetOrigin: "*" });
  });

function worker(t) {
  if (t.sibling) return { call: remote(t.sibling), end: () => t.sibling.postMessage("end") };
  const made = new Worker(agentScript);
  t.after(() => made.terminate());
  return { call: remote(made), end: () => made.terminate() };
}

const loaded = (element) => new Promise((resolve) => element.addEventListener("load", resolve, { once: true }));

async function frame(t, attributes = { src: agentPage }, parent = document) {
  const element = Object.assign(parent.createElement("iframe"), attributes);
  t.after(() => element.remove());
  await Promise.all([loaded(element), parent.body.append(element)]);
  return { element, realm: element.contentWindow, call: remote(element.contentWindow), end: () => element.remove() };
}

async function blankFrame(t) {
  const blank = await frame(t, {});
  for (const src of ["/tabonce/tabonce.js", agentScript]) {
    const script = Object.assign(blank.realm.document.createElement("script"), { src });
    await Promise.all([loaded(script), blank.realm.document.head.append(script)]);
  }
  return blank;
}

const srcdoc = `<script src="/tabonce/tabonce.js"></script><script src="${agentScript}"></script>`;

const kinds = { "a worker": worker };
if (inPage) {
  Object.assign(kinds, {
    "a frame": frame,
    "a srcdoc frame": (t) => frame(t, { srcdoc }),
    "an about:blank frame": blankFrame,
    "a frame that navigates": async (t) => {
      const made = await frame(t);
      return { ...made, end: () => made.realm.location.replace("about:blank") };
    },
    "a frame inside a frame": async (t) => {
      const outer = await frame(t, { srcdoc });
      return { ...(await frame(t, { srcdoc }, outer.realm.document)), end: outer.end };
    },
  });
}

for (const [kind, open] of Object.entries(kinds)) {
  it(`${kind} shares locks, has its own client id, and frees what it had when it goes`, async (name, t) => {
    const other = await open(t);
    await other.call("hold", name);
    const victim = hold(name);
    equal(await modes(name), [["exclusive"], ["exclusive"]]);
    await other.call("release", name);
    await victim.granted;
    await Promise.all([other.call("steal", name), rejects(victim.done, "AbortError")]);

    const [mine, theirs] = [`${name} mine`, `${name} theirs`];
    const holder = await held(mine);
    same(await other.call("isFree", mine), false);
    await other.call("hold", theirs);
    same(await isFree(theirs), false);

    // Each now waits for the other, which a snapshot shows.
    other.call("hold", mine);
    const waiter = hold(theirs);
    await until(async () => (await locks.query()).pending.length === 2);
    const [a, b] = [await requestsFor(mine), await requestsFor(theirs)];
    same(a.held[0].clientId, b.pending[0].clientId);
    same(b.held[0].clientId, a.pending[0].clientId);
    ok(a.held[0].clientId !== b.held[0].clientId, "two client ids");
    same((await other.call("query")).held.find((entry) => entry.name === mine).clientId, a.held[0].clientId);

    other.end();
    await waiter.release();
    await until(async () => (await requestsFor(mine)).pending.length === 0);
    await holder.release();
    same(await isFree(mine), true);
  });
}

if (inPage) {
  it("a shared worker shares locks", async (name) => {
    const call = remote(new SharedWorker(agentScript).port);
    await call("hold", name);
    same(await isFree(name), false);
    await Promise.all([call("release", name), locks.request(name, () => {})]);
  });

  it("requests made in turn from frames queue in that order", async (name, t) => {
    const frames = await Promise.all([frame(t), frame(t)]);
    const managers = [locks, ...frames.map(({ realm }) => realm.navigator.locks)];
    const turns = [1, 0, 2, 1, 2, 0];
    const order = [];
    const holder = await held(name);
    const requests = [];
    for (const [i, turn] of turns.entries()) {
      requests.push(managers[turn].request(name, () => order.push(i)));
      // Native frames each have a pipe of their own to the browser.
      if (t.native) await managers[turn].query();
    }
    await until(async () => (await requestsFor(name)).pending.length === turns.length);
    same(new Set((await requestsFor(name)).pending.map((entry) => entry.clientId)).size, 3);
    await Promise.all([holder.release(), ...requests]);
    equal(order, [...turns.keys()]);
  });

  it("a frame takes its parent's signal, and answers in its own realm", async (name, t) => {
    const { realm } = await frame(t);
    const manager = realm.navigator.locks;
    ok(await manager.request(name, { signal: new AbortController().signal }, (lock) => lock.name === name), "a grant");
    await rejects(manager.request("-", never), "NotSupportedError", realm);
    const holder = await held(name, {}, manager);
    await locks.request(name, { steal: true }, () => rejects(holder.done, "AbortError", realm));
  });

  it("a removed frame rejects with its own InvalidStateError, before other checks", async (name, t) => {
    const { realm, end } = await frame(t);
    const { DOMException } = realm;
    const manager = realm.navigator.locks;
    end();
    await rejects(manager.request(name, never), "InvalidStateError", { DOMException });
    await rejects(manager.request("-", { steal: true, ifAvailable: true }, never), "InvalidStateError", {
      DOMException,
    });
    await rejects(manager.query(), "InvalidStateError", { DOMException });
  });

  it("a frame that is removed straight after a request gets no callback", async (name, t) => {
    const { realm, end } = await frame(t);
    realm.navigator.locks.request(name, never).catch(() => {});
    end();
    await locks.request(name, () => {});
  });

  it("a frame that lost its listeners to document.open() still frees its lock", async (name, t) => {
    const { realm, call, end } = await frame(t);
    await call("hold", name);
    realm.document.open();
    end();
    await locks.request(name, () => {});
  });

  it("a sandboxed frame gets SecurityError", async (name, t) => {
    const { call } = await frame(t, { src: agentPage, sandbox: "allow-scripts" });
    same(await call("hold", name).catch(String), "SecurityError");
    same(await call("query").catch(String), "SecurityError");
  });

  it("a frame of another origin has locks of its own", async (name, t) => {
    const { call } = await frame(t, { src: new URL(agentPage.pathname, t.otherOrigin) });
    const holder = await held(name);
    await call("hold", name);
    same((await call("query")).held.length, 1);
    equal(await modes(name), [["exclusive"], []]);
    await holder.release();
  });
}
