// Each part of the inspector on the test server's graphs, with keys on and under a prefix.

import assert from "node:assert/strict";
import { after, test } from "node:test";

import { DESKTOP, KEY, PHONE, launchBrowser, launchShowcase, open } from "./browser.js";

const PIXEL = Buffer.from("iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg==", "base64");
const MARKUP = '<img src=x onerror="document.title=1"><b>bold</b>';

const [browser, server] = await Promise.all([launchBrowser(), launchShowcase()]);
after(() => Promise.all([browser.close(), server.remove()]));

const visit = (t, viewport = DESKTOP, address = "") => open(t, browser, `${server.inspector}#${address}`, { viewport, key: KEY });
const begin = (thread, graph, input, route = "runs/wait") => server.call(`/threads/${thread}/${route}`, { assistant_id: graph, input, if_not_exists: "create" });
const valuesOf = async (thread) => (await server.call(`/threads/${thread}/state`)).values;

for (const viewport of [DESKTOP, PHONE]) {
  const size = `, at ${viewport.width} px`;

  test(`a chat is sent, edited, regenerated and stopped, and text stays text${size}`, async (t) => {
    const { page, begin, send, click, see, status, show, audit, thread } = await visit(t, viewport);
    await begin("chat");
    await page.getByLabel("Attach").setInputFiles({ name: "dot.png", mimeType: "image/png", buffer: PIXEL });
    await page.getByRole("button", { name: "Remove dot.png" }).waitFor();
    await send(MARKUP);
    await page.locator(".message.ai", { hasText: `You said ${MARKUP}` }).waitFor();
    await status("Done");
    assert.deepEqual(await page.locator("img").evaluateAll((images) => images.map((image) => [image.alt, image.naturalWidth])), [["dot.png", 1]]);

    await click("Edit");
    await page.getByLabel("Edited message").fill("second thoughts");
    await click("Send edit");
    await see("You said second thoughts");
    await status("Done");
    const reply = (await valuesOf(thread())).messages[1].id;
    await click("Regenerate");
    await show("Timeline");
    await page.locator(".checkpoint.abandoned").nth(2).waitFor();
    await status("Done");
    const { messages } = await valuesOf(thread());
    assert.deepEqual([messages.length, messages[1].id === reply], [2, false]);
    await audit("branches");

    await show("Chat");
    await send("hang");
    await see("Let me");
    await click("Stop");
    await status("Cancelled");
    assert.equal(await page.title(), "stepgraph");
  });

  test(`a tool call is edited from its arguments, and another is rejected${size}`, async (t) => {
    const { page, begin, send, click, see, status, audit } = await visit(t, viewport);
    await begin("chat");
    await send("refund me");
    await see("May the tool refund be called?");
    await page.locator(".question summary", { hasText: "Edit" }).click();
    const edit = page.getByLabel("Edit, as JSON");
    assert.deepEqual(JSON.parse(await edit.inputValue()), { cents: 1250 });
    await audit("approval");
    await edit.fill('{"cents": 7}');
    await click("Send: Edit");
    await page.locator(".call .result", { hasText: "paid 7" }).waitFor();
    await status("Done");

    await send("refund me");
    await page.locator(".question summary", { hasText: "Reject" }).click();
    await page.getByRole("textbox", { name: "Reject" }).fill("too much");
    await click("Send: Reject");
    await page.locator(".call .result", { hasText: "too much" }).waitFor();
  });

  test(`an agent shows Markdown, a chart, todos, its sub-agent and its tokens${size}`, async (t) => {
    const { page, begin, send, see, show, status, audit, node } = await visit(t, viewport);
    await begin("research");
    await send("How many homes?");
    await page.locator(".markdown").getByRole("cell", { name: "Elm" }).waitFor();
    await status("Done");
    await see("<b>no markup</b>");
    assert.deepEqual(await page.locator(".markdown a").evaluateAll((links) => links.map((link) => link.href)), ["https://example.com/homes"]);
    await page.getByRole("table", { name: "Homes" }).getByRole("row", { name: "Elm 30" }).waitFor();
    await page.locator(".todos", { hasText: "Count the homes" }).waitFor();
    await page.locator(".call .result", { hasText: "Ash has 12 homes" }).waitFor();
    await audit("research");

    await show("Graph");
    await page.getByRole("link", { name: /^Open tool/ }).click();
    await page.getByRole("link", { name: /^Open scout/ }).click();
    await page.locator(".inside .inside .node.done", { hasText: "model" }).waitFor();
    assert.ok(await node("model", "done").isVisible());
    await show("Timeline");
    await page.locator(".summary", { hasText: "×2" }).click();
    await page.locator('.span[data-kind="call"]', { hasText: "scout" }).waitFor();
    await page.locator(".span", { hasText: /model call, \d+ tokens in/ }).waitFor();
    await audit("sub-agent");
  });

  test(`a workflow asks inside a call, takes a signal, and starts a child${size}`, async (t) => {
    const { page, begin, click, see, show, status, audit, node, thread } = await visit(t, viewport);
    await begin("order");
    await page.getByLabel("Input, as JSON").fill("250");
    await click("Start");
    await status("Waiting");
    await show("Graph");
    await node("order/check/risk", "waiting").waitFor();
    await audit("call");
    await show("Input");
    await click("Yes");
    await see("waits for the signal Paid");
    await show("Timeline");
    await page.locator('.span[data-kind="attempt"]', { hasText: "the warehouse is busy" }).waitFor();
    await page.getByText("Send a signal").click();
    await page.getByLabel("Value, as JSON").fill('{"cents": "many"}');
    await click("Send signal");
    await page.locator('.notice[data-status="failed"]').waitFor();
    await audit("signal");
    await page.getByLabel("Value, as JSON").fill('{"cents": 250}');
    await click("Send signal");
    await status("Done");
    const parent = thread();
    await page.getByText("Children").click();
    await page.locator("#situation a").click();
    await page.locator("#situation", { hasText: "Started by" }).getByRole("link", { name: parent }).click();
    assert.equal((await valuesOf(parent)).output, "shipped for 250");
  });

  test(`a failed task is found, its state is mended, and it is tried again${size}`, async (t) => {
    const { page, begin, click, see, show, status, audit, node, thread } = await visit(t, viewport);
    await begin("squares");
    await see("Adds up squares.");
    await page.getByLabel("Count").fill("4");
    await page.getByLabel("Broken").fill("3");
    await click("Start");
    await status("Failed");
    await see("cannot square 3");
    await show("Graph");
    await node("square", "failed").getByText("3/4").waitFor();
    await node("plan", "done").waitFor();
    await show("Timeline");
    await page.locator('.now .span[data-status="failed"]').waitFor();
    assert.equal(await page.locator('.now .span[data-status="failed"]').count(), 1);
    await audit("failure");

    await show("State");
    await click("Edit broken");
    await page.getByLabel("broken, as JSON").fill("null");
    await audit("state");
    await click("Save");
    await see("broken was changed.");
    await click("Continue");
    await status("Done");
    assert.equal((await valuesOf(thread())).sum, 30);
    await show("Graph");
    await node("square", "done").getByText("×4").waitFor();
    await page.locator('.edge.taken[data-edge="square END"]').waitFor({ state: "attached" });
  });

  test(`schedules and the store are listed and changed${size}`, async (t) => {
    const { page, showList, follow, click, see, audit } = await visit(t, viewport);
    await showList();
    await follow("Schedules");
    await page.getByText("New schedule").click();
    await page.getByLabel("Assistant to run").selectOption("count");
    await page.getByLabel("Cron line").fill("0 0 1 1 *");
    await click("Add schedule");
    await see("Next at");
    await audit("schedules");
    await click("Pause");
    await see("Paused");
    await click("Delete");
    await page.getByRole("dialog").getByRole("button", { name: "Delete" }).click();
    await see("There are no schedules.");

    await server.call("/store/items", { namespace: ["users", "ada"], key: "note", value: { text: MARKUP } }, "PUT");
    await showList();
    await follow("Store");
    await follow("users");
    await follow("ada");
    await click("Edit");
    await page.getByLabel("Value, as JSON").fill('{"city": "Seoul"}');
    await audit("store");
    await click("Save item");
    await see('"Seoul"');
    await click("Delete");
    await page.getByRole("dialog").getByRole("button", { name: "Delete" }).click();
    await see("There are no items here.");
  });
}

test("a run stops at a breakpoint, shows what changed, and is forked", async (t) => {
  const { page, begin, click, see, status, thread } = await visit(t);
  await begin("count");
  await page.getByText("Options").click();
  await page.getByRole("group", { name: "Pause before" }).getByLabel("step").check();
  await click("Use JSON");
  await page.getByLabel("Input as JSON").fill('{"steps": 4}');
  await click("Start");
  await see("Paused before step.");
  await page.getByRole("group", { name: "Pause before" }).getByLabel("step").uncheck();
  await click("Continue");
  await status("Done");
  await page.locator(".summary", { hasText: "step 2 " }).click();
  await page.locator(".difference li", { hasText: "taken" }).getByText("+ 2").waitFor();
  await page.reload();
  await click("Fork from here");
  await page.locator(".checkpoint.abandoned").nth(1).waitFor();
  const others = await page.locator(".summary", { hasText: "other branch" }).allTextContents();
  assert.deepEqual(others.map((text) => text.match(/step (\d)/)[1]), ["4", "3"]);
  assert.deepEqual((await valuesOf(thread())).log, ["1", "2"]);
});

test("a subgraph opens at the node that waits, and the drawing zooms and pans", async (t) => {
  await begin("nested", "nested", { pause: 0 });
  const { page, node, click, audit, begin: beginNew } = await visit(t, DESKTOP, "thread=nested");
  await node("approval/review", "waiting").waitFor();
  await page.getByRole("link", { name: /^Open count/ }).press("Enter");
  await node("count/step", "done").waitFor();
  await audit("subgraph");

  await beginNew("long");
  await page.locator('[data-node="add_199"]').waitFor();
  const { width } = await page.locator("#picture").boundingBox();
  await click("Zoom in");
  await page.waitForFunction((before) => document.getElementById("picture").getBoundingClientRect().width > before, width);
  await page.locator("#drawing").hover({ position: { x: 20, y: 400 } });
  await page.mouse.down();
  await page.locator("#drawing").hover({ position: { x: 20, y: 100 } });
  await page.mouse.up();
  assert.ok(await page.locator("#drawing").evaluate((drawing) => drawing.scrollTop > 200));
  await beginNew("tally");
  await page.locator('.edge[data-edge="left END"]').waitFor({ state: "attached" });
});

test("a deadline says what happens, and a sleeping thread says until when", async (t) => {
  await begin("asked", "approval", { pause: 600_000 });
  await begin("asleep", "nap", { input: 5 });
  const { page, see, status, click } = await visit(t, DESKTOP, "thread=asked");
  await page.getByRole("timer").getByText(/^(9:\d\d|10:00)$/).waitFor();
  await see("When the time is up, the answer is “No”.");
  await page.locator("#threads a", { hasText: "Sleeps until" }).click();
  await status("Sleeps until");
  await click("Cancel thread");
  await page.getByRole("dialog").getByRole("button", { name: "Cancel thread" }).click();
  await status("Cancelled");
});

test("only a message is sent, and two quick ones make one thread", async (t) => {
  const { page, box, begin, send, see, thread } = await visit(t);
  await begin("chat");
  await send("   ");
  await box.fill("한");
  await box.dispatchEvent("keydown", { key: "Enter", keyCode: 229, isComposing: false });
  assert.deepEqual([await box.inputValue(), thread()], ["한", null]);

  await page.route("**/runs", async (route) => setTimeout(() => route.continue(), 300));
  await send("first");
  await page.keyboard.type("second");
  await page.keyboard.press("Enter");
  await see("You said second");
  const { messages } = await valuesOf(thread());
  assert.deepEqual(messages.map((message) => message.content), ["first", "You said first", "second", "You said second"]);
});

test("focus and clicks hold while many runs stream, and the keyboard reaches the input at once", async (t) => {
  const { page, begin, click, node, status } = await visit(t);
  const slow = async () => {
    await begin("count");
    await page.getByLabel("Steps").fill("5000");
    await page.getByLabel("Pause", { exact: true }).fill("100");
    await click("Start");
    await node("step", "running").waitFor();
  };
  for (let count = 0; count < 8; count++) await slow();
  await page.reload();
  await page.locator("#composer").waitFor();
  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  await page.locator("#message:focus").waitFor();
  await page.keyboard.press("Tab");
  const checkpoints = await page.locator(".summary small").first().textContent();
  await page.locator(".summary small").first().filter({ hasNotText: checkpoints }).waitFor();
  assert.equal(await page.locator(":focus").textContent(), "Stop");
  await page.getByRole("button", { name: "Stop" }).click({ delay: 700 });
  await status("Cancelled");
  await server.call("/runs/cancel", { status: "all" });
});

test("all threads and checkpoints can be reached, and a thread can be found and deleted", async (t) => {
  await begin("lengthy", "count", { steps: 130 });
  await begin("greeting", "chat", { messages: "A Needle in a haystack" });
  for (let number = 0; number < 60; number++) await server.call("/threads", {});
  const { page, click, follow, see } = await visit(t);
  await click("Older");
  await page.locator("#threads a", { hasText: "lengthy" }).click();
  await follow("Older");
  await page.locator(".summary", { hasText: "step 80 " }).waitFor();
  await follow("Older");
  await page.locator(".summary", { hasText: "step 0 " }).waitFor();
  assert.equal(await page.locator(".abandoned").count(), 0);
  await page.getByLabel("Go to step").fill("100");
  await page.keyboard.press("Enter");
  await page.locator(".summary").first().getByText("step 100 ").waitFor();

  await page.getByLabel("Search threads").fill("needle");
  await page.keyboard.press("Enter");
  await page.waitForFunction(() => document.querySelectorAll("#threads a").length === 1);
  await page.locator("#threads a").click();
  await see("You said A Needle");
  await page.reload();
  await see("You said A Needle");
  assert.equal(await page.locator("#assistant").inputValue(), "chat");
  await click("Delete");
  await page.getByRole("dialog").getByRole("button", { name: "Delete" }).click();
  await page.getByText("No threads.").waitFor();
  await page.goBack();
  await see("This thread does not exist.");
});

test("a wrong key gets a message and another try, and there is signing out", async (t) => {
  const { page, click, audit } = await open(t, browser, server.inspector, { key: "비밀번호" });
  await page.getByText("A key has only Latin letters").waitFor();
  await page.getByLabel("API key").fill("wrong");
  await page.keyboard.press("Enter");
  await page.getByText("The server does not accept this key.").waitFor();
  await audit("key");
  await page.getByLabel("API key").fill(KEY);
  await page.keyboard.press("Enter");
  await page.locator("#composer").waitFor();
  await click("Sign out");
  await page.getByLabel("API key").waitFor();
});

test("nothing typed is lost to a refusal, a lost answer or a restart", async (t) => {
  const { page, box, begin, send, click, see, status, audit, thread } = await visit(t);
  await begin("chat");
  await page.getByText("Options").click();
  await page.getByLabel("Other input").fill('{"slots": 3}');
  await send("refused");
  await see("Not sent:");
  await click("Take back");
  await page.waitForFunction(() => document.getElementById("message")?.value === "refused");
  await page.getByLabel("Other input").fill("");

  const loseAnswer = async (route) => {
    await route.fetch();
    await route.abort();
  };
  await page.route("**/runs", loseAnswer, { times: 1 });
  await send("once");
  await see("You said once");
  await status("Done");

  await server.kill();
  await send("kept");
  await see("Not sent: the server cannot be reached.");
  await box.fill("typed on");
  await audit("offline");
  await server.restart();
  await page.locator(".notice").waitFor({ state: "detached" });
  await page.reload();
  await click("Retry");
  await see("You said kept");
  assert.equal(await box.inputValue(), "typed on");
  const { messages } = await valuesOf(thread());
  assert.deepEqual(messages.map((message) => message.content), ["once", "You said once", "kept", "You said kept"]);
});
