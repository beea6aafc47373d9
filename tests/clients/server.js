// Servers on loopback. Build them first: cargo build --workspace --bins

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const target = process.env.CARGO_TARGET_DIR ?? fileURLToPath(new URL("../../target", import.meta.url));

/** The database's folder follows the arguments. The server is killed after the test. */
export async function start(test, program, ...args) {
  const folder = mkdtempSync(join(tmpdir(), "stepgraph-"));
  const child = spawn(join(target, "debug", program), [...args, folder], { stdio: ["ignore", "pipe", "inherit"] });
  test.after(async () => {
    child.kill("SIGKILL");
    await once(child, "exit");
    rmSync(folder, { recursive: true });
  });
  const [line] = await once(child.stdout, "data");
  return String(line).trim().split(" ").at(-1);
}
