// The inspector in headless Chromium. Screenshots go to the folder that SCREENSHOTS names, if it is set.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";

import { chromium } from "playwright-core";

import { start } from "./server.js";

async function open(t, url) {
  const executablePath = process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  const browser = await chromium.launch({ executablePath });
  const page = await browser.newPage({ viewport: { width: 1440, height: 860 } });
  const problems = [];
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("request", (request) => request.url().startsWith(new URL(url).origin) || problems.push(request.url()));
  page.on("console", (line) => line.text().includes("Content Security Policy") && problems.push(line.text()));
  t.after(() => browser.close().then(() => assert.deepEqual(problems, [])));
  await page.goto(url);
  const send = async (text) => {
    await page.getByLabel("Message").fill(text);
    await page.keyboard.press("Enter");
  };
  const begin = async (graph, text) => {
    await page.locator("#graphs").selectOption(graph);
    await page.getByRole("button", { name: "New thread" }).click();
    await page.getByText(`New ${graph} thread`).waitFor();
    await send(text);
  };
  const status = (text) => page.locator("#status", { hasText: text }).waitFor();
  const shoot = (name) => process.env.SCREENSHOTS && page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}.png` });
  return { page, send, begin, status, shoot };
}

test("a run is watched, stopped, continued and forked", async (t) => {
  const { page, begin, status } = await open(t, await start(t, "serve"));
  await begin("count", '{"steps": 6, "pause": 500}');
  await page.locator('.node.running[data-node="step"]').waitFor();
  await page.getByRole("button", { name: "Stop" }).click();
  await page.getByRole("button", { name: "Continue" }).click();
  await page.locator("#timeline li").nth(6).waitFor();
  await status("Idle");
  const second = page.locator("#timeline li", { hasText: "step 2 " });
  await second.locator("summary").click();
  assert.match(await second.locator("pre").textContent(), /"taken": 2/);
  await second.getByRole("button", { name: "Fork from here" }).click();
  await page.locator("#timeline li.abandoned").nth(3).waitFor();
  await page.getByRole("tab", { name: "State" }).click();
  assert.deepEqual(JSON.parse(await page.locator("#state").textContent()).log, ["1", "2"]);
});

test("a key is asked for, questions are forms, and text stays text", async (t) => {
  const { page, send, begin, status, shoot } = await open(t, `${await start(t, "serve", "--keys", "--nest", "/api")}/api/inspector`);
  await page.getByLabel("API key").fill("ada-0123456789abcdef");
  await page.keyboard.press("Enter");
  const markup = '<img src=x onerror="document.title=1"><b>bold</b>';
  await begin("chat", markup);
  await page.locator(".message.ai", { hasText: `You said ${markup}` }).waitFor();
  await status("Idle");
  await send("refund me");
  await page.getByLabel("Reject").fill("too much");
  await shoot("approval");
  await page.getByRole("button", { name: "Reject" }).click();
  await page.locator(".message.tool", { hasText: "too much" }).waitFor();
  assert.equal(await page.locator("img").count(), 0);

  await begin("approval", JSON.stringify({ tag: markup, pause: 90000 }));
  await page.getByRole("timer").getByText(/^1:[0-2]\d left$/).waitFor();
  await page.locator("#filters").getByText("Waiting").click();
  await page.waitForFunction(() => document.querySelectorAll("#threads button").length === 1);
  await page.getByRole("button", { name: "Yes" }).click();
  await page.getByText("No threads.").waitFor();
  assert.deepEqual([await page.title(), await page.locator("img").count()], ["stepgraph", 0]);
});

test("the assistants chat, ask before reusing, and fill the dashboard", async (t) => {
  const { page, send, begin, status, shoot } = await open(t, await start(t, "stepgraph", "serve", "--port", "0", "--db"));
  const answered = async (count) => (await page.locator(".message.ai").nth(count - 1).waitFor(), status("Idle"));
  await begin("medical", "I take warfarin and have had a headache for 3 days");
  await answered(1);
  await send("Can I take aspirin for it?");
  await answered(2);
  await page.emulateMedia({ colorScheme: "dark" });
  await shoot("medical");
  await page.emulateMedia({ colorScheme: "light" });
  await begin("estate", "서초구 아파트 매매 시세");
  await answered(1);
  await begin("estate", "Apartment jeonse prices in Gangnam");
  await answered(1);
  await send("A jeonse loan for 500 million won");
  await answered(2);
  await send("What about 550 million won?");
  await page.getByRole("timer").waitFor();
  await status("Waiting");
  await shoot("inspector");
  await page.getByRole("button", { name: "Use previous" }).click();
  await answered(3);
  await page.getByRole("tab", { name: "Reuse" }).click();
  await page.locator(".tile", { hasText: "1 of 1 questions" }).waitFor();
  await shoot("reuse");
});
