// The inspector as a chat with the two assistants of `stepgraph serve`.

import assert from "node:assert/strict";
import { after, test } from "node:test";

import { launch } from "../server.js";
import { DESKTOP, PHONE, launchBrowser, open } from "./browser.js";

const [browser, server] = await Promise.all([launchBrowser(), launch("stepgraph", ["serve", "--port", "0", "--db"])]);
after(() => Promise.all([browser.close(), server.remove()]));

async function visit(t, viewport) {
  const tab = await open(t, browser, server.url, { viewport });
  const answered = async (count) => {
    await tab.page.locator(".message.ai").nth(count - 1).waitFor();
    await tab.status("Done");
  };
  return { ...tab, answered };
}

for (const viewport of [DESKTOP, PHONE]) {
  test(`a medical alert comes first, is announced and stays in view, at ${viewport.width} px`, async (t) => {
    const { page, begin, send, answered, audit } = await visit(t, viewport);
    await begin("medical");
    await send("I take warfarin and have had a headache for 3 days");
    await answered(1);
    await send("Can I take aspirin for it?");
    await answered(2);
    const alert = page.locator(".message.ai").last().locator("> :first-child");
    assert.equal(await alert.getAttribute("role"), "alert");
    assert.match(await alert.textContent(), /bleeding/);
    const [log, place] = await Promise.all([page.locator("#log").boundingBox(), alert.boundingBox()]);
    assert.ok(place.y >= log.y && place.y + place.height <= log.y + log.height);
    await audit("medical");
  });

  test(`a question is in the person's language, and a typed yes answers it, at ${viewport.width} px`, async (t) => {
    const { page, begin, send, see, answered, audit, show } = await visit(t, viewport);
    await begin("estate");
    await audit("welcome");
    await page.getByRole("button", { name: "강남구 아파트 전세 시세" }).click();
    await answered(1);
    await send("전세 대출 5억");
    await answered(2);
    await send("5억 5천이면?");
    await see("이전 결과를 다시 쓸까요?");
    await see("답이 없으면 새로 검색합니다.");
    await audit("estate");
    await send("네");
    await answered(3);
    await show("Reuse");
    await page.locator(".tile", { hasText: "1 of 1 questions" }).waitFor();
    await audit("reuse");
  });
}

test("another message drops a question and says so, and reuse is summed over all threads", async (t) => {
  const { page, begin, send, see, answered, audit } = await visit(t, DESKTOP);
  await begin("estate");
  await send("Compare apartment prices in Seocho and Gangnam");
  await answered(1);
  await page.locator(".chart").waitFor();
  await send("A jeonse loan for 500 million won");
  await answered(2);
  await send("What about 550 million won?");
  await page.getByRole("button", { name: "Use previous" }).waitFor();
  await audit("inspector");
  await send("Apartment jeonse prices in Gangnam");
  await see("The question was dropped");
  await answered(3);
  await page.locator("#pages").getByRole("link", { name: "Reuse" }).click();
  await see(/turns in [1-9]\d* threads/);
});
