// Servers on loopback. Build them first: cargo build --workspace --bins

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const target = process.env.CARGO_TARGET_DIR ?? fileURLToPath(new URL("../../target", import.meta.url));

/** Starts a server that can be killed, and started again on its port and folder. The folder follows the arguments. */
export async function launch(program, args, profile = "debug") {
  const folder = mkdtempSync(join(tmpdir(), "stepgraph-"));
  let child;
  const begin = async (...more) => {
    child = spawn(join(target, profile, program), [...more, ...args, folder], { stdio: ["ignore", "pipe", "inherit"] });
    const [line] = await once(child.stdout, "data");
    return String(line).trim().split(" ").at(-1);
  };
  const kill = async () => child.kill("SIGKILL") && (await once(child, "exit"));
  const url = await begin();
  const remove = async () => {
    await kill();
    rmSync(folder, { recursive: true });
  };
  return { url, kill, remove, restart: () => begin("--port", new URL(url).port) };
}

/** Returns the address of a server that is killed after the test. */
export async function start(test, program, ...args) {
  const server = await launch(program, args);
  test.after(server.remove);
  return server.url;
}
