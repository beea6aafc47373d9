// Times the inspector's first view of large things, and its longest freeze while 20 runs stream.
//
//     cargo build --release -p stepgraph-tests --bin serve && node tests/clients/inspector/bench.js

import { KEY, launchBrowser, launchShowcase } from "./browser.js";

const THREADS = 10_000;
const CONNECTIONS = 20;
const STREAMING_MS = 10_000;

const [browser, server] = await Promise.all([launchBrowser(), launchShowcase(process.argv[2] ?? "release")]);
const begin = (thread, graph, input, route = "runs/wait") => server.call(`/threads/${thread}/${route}`, { assistant_id: graph, input, if_not_exists: "create" });

/** Loads the page anew, and gives the time until `selector` is there and the longest task on the way. */
async function measure(address, selector, watchMs = 1000) {
  const page = await browser.newPage({ viewport: { width: 1440, height: 860 } });
  await page.addInitScript(
    ([key, wanted]) => {
      sessionStorage.setItem("key", key);
      window.longestTask = 0;
      const note = (tasks) => (window.longestTask = Math.max(window.longestTask, ...tasks.getEntries().map((task) => task.duration)));
      new PerformanceObserver(note).observe({ type: "longtask" });
      const look = () => (window.firstView ??= document.querySelector(wanted) ? performance.now() : undefined);
      new MutationObserver(look).observe(document, { subtree: true, childList: true });
    },
    [KEY, selector],
  );
  await page.goto(`${server.inspector}#${address}`);
  await page.locator(selector).first().waitFor();
  await page.waitForTimeout(watchMs);
  const figures = await page.evaluate(() => ({ first_view_ms: Math.round(window.firstView), longest_task_over_50_ms: window.longestTask }));
  await page.close();
  return figures;
}

try {
  const fill = async (first) => {
    for (let number = first; number < THREADS; number += CONNECTIONS) await begin(`chat-${number}`, "chat", { messages: `Message ${number}` });
  };
  await Promise.all([...Array(CONNECTIONS).keys()].map(fill));
  await begin("lengthy", "count", { steps: 10_000 });
  await begin("wide", "long", {});
  await begin("large", "count", { seen: [...Array(50_000).keys()].map((number) => ({ number, text: "x".repeat(75) })).map(JSON.stringify) });
  await measure("", "#threads a");

  const cases = {
    "10,000 threads": ["", "#threads a"],
    "10,000 checkpoints": ["thread=lengthy", ".checkpoint"],
    "the first of them": ["thread=lengthy&step=10", ".checkpoint"],
    "200 nodes": ["thread=wide", ".node.done"],
    "5 MB of state": ["thread=large&view=state", "#values li"],
  };
  for (const [name, [address, selector]] of Object.entries(cases)) console.log(JSON.stringify({ name, ...(await measure(address, selector)) }));
  for (let number = 0; number < 20; number++) await begin(`slow-${number}`, "count", { steps: 5000, pause: 50 }, "runs");
  console.log(JSON.stringify({ name: "20 runs streaming", ...(await measure("thread=slow-0", ".checkpoint", STREAMING_MS)) }));
} finally {
  await Promise.all([browser.close(), server.remove()]);
}
