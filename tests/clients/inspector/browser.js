// The inspector in headless Chromium. Screenshots go to the folder that SCREENSHOTS names, if it is set.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";

import axe from "axe-core";
import { chromium } from "playwright-core";

import { launch } from "../server.js";

export const DESKTOP = { width: 1440, height: 860 };
export const PHONE = { width: 375, height: 700 };
export const KEY = "ada-0123456789abcdef";

export function launchBrowser() {
  const executablePath = process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  return chromium.launch({ executablePath, args: ["--disable-background-networking", "--disable-gpu"] });
}

/** The test server, with keys and under a prefix. `call` makes a request as the page's owner. */
export async function launchShowcase(profile) {
  const server = await launch("serve", ["--keys", "--nest", "/api", "--showcase", "--with-tally"], profile);
  const call = async (path, body, method = body ? "POST" : "GET") => {
    const response = await fetch(`${server.url}/api${path}`, { method, body: JSON.stringify(body), headers: { "x-api-key": KEY } });
    const text = await response.text();
    assert.ok(response.ok, text);
    return text && JSON.parse(text);
  };
  return { ...server, call, inspector: `${server.url}/api/inspector/` };
}

/** Opens a page, and fails the test if it throws, or asks anyone but the server for anything. */
export async function open(t, browser, url, { viewport = DESKTOP, key } = {}) {
  const page = await browser.newPage({ viewport, hasTouch: viewport === PHONE, locale: "en-US" });
  page.setDefaultTimeout(Number(process.env.PATIENCE_MS ?? 60_000));
  const problems = [];
  page.on("pageerror", (error) => problems.push(error.stack));
  page.on("request", (request) => request.url().startsWith(new URL(url).origin) || problems.push(request.url()));
  page.on("console", (line) => line.text().includes("Content Security Policy") && problems.push(line.text()));
  const shoot = (name) => process.env.SCREENSHOTS && page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}-${viewport.width}.png` });
  t.after(async () => {
    if (!t.passed) await shoot(`failed ${t.name.slice(0, 30)}`);
    await page.close();
    assert.deepEqual(problems, []);
  });
  await page.goto(url);
  if (key) {
    await page.getByLabel("API key").fill(key);
    await page.keyboard.press("Enter");
  }

  const click = (name) => page.getByRole("button", { name, exact: true }).click();
  const follow = (name) => page.getByRole("link", { name, exact: true }).click();
  const showList = async () => {
    await page.locator("header").waitFor();
    if (!(await page.locator("#sidebar").isVisible())) await click("Threads");
  };
  const show = (view) => page.locator("#tabs").getByRole("link", { name: view }).click();
  const box = page.getByRole("textbox", { name: "Message", exact: true });
  return {
    page,
    box,
    click,
    follow,
    showList,
    show,
    see: (text) => page.locator("main").getByText(text).first().waitFor(),
    status: (text) => page.locator("#status", { hasText: text }).waitFor(),
    node: (path, look) => page.locator(`.node.${look}[data-node="${path}"]`),
    thread: () => new URLSearchParams(new URL(page.url()).hash.slice(1)).get("thread"),

    async begin(assistant) {
      await showList();
      await page.locator("#assistant").selectOption(assistant);
      await showList();
      await click("New thread");
      await page.getByRole("heading", { name: `New ${assistant} thread` }).waitFor();
      await page.locator("#tabs a").first().waitFor();
      if (viewport === PHONE) await page.locator("#tabs a").first().click();
    },

    async send(text) {
      await box.fill(text);
      await page.keyboard.press("Enter");
    },

    /** In light and in dark, nothing is serious to axe-core or lies beside the screen. */
    async audit(name) {
      if (!(await page.evaluate("Boolean(window.axe)"))) await page.evaluate(axe.source);
      for (const colorScheme of ["dark", "light"]) {
        await page.emulateMedia({ colorScheme });
        await shoot(`${name}-${colorScheme}`);
        const rules = colorScheme === "dark" ? { runOnly: ["color-contrast"] } : {};
        const { violations } = await page.evaluate((options) => window.axe.run({ ...options, resultTypes: ["violations"] }), rules);
        const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
        assert.deepEqual(serious.map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`), []);
      }
      const outside = await page.evaluate(() => {
        const controls = [...document.querySelectorAll("button, select, input, textarea")];
        return controls.filter((control) => control.getBoundingClientRect().right > innerWidth).map((control) => control.outerHTML);
      });
      assert.deepEqual(outside, []);
    },
  };
}
