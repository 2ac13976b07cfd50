// deploy/compose on loopback: its nginx.conf in front of two replicas that share PostgreSQL and have the search model,
// and an agent on the official Python SDK. `cargo xtask browser` supplies the database, the model and the interpreter.

import { execFileSync, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdir, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { expect } from "@playwright/test";
import { ADMIN_TOKEN, FIRST_LINK, test as base, serve } from "./support.js";

const ROOT = join(import.meta.dirname, "../..");
const REPLICA_ADDRESS = /[\d.]+:7700/g;

/** A port that nothing else is given until `release` is called. */
async function reservePort() {
  const listener = createServer().listen(0, "127.0.0.1").unref();
  await once(listener, "listening");
  return { port: listener.address().port, release: () => once(listener.close(), "close") };
}

/** Starts a program, and adds its end to `cleanups`. */
function run(cleanups, program, options) {
  const child = spawn(program, options, { stdio: ["ignore", "pipe", "inherit"] });
  const exited = once(child, "exit");
  cleanups.push(() => (child.kill(), exited));
  return child;
}

/** Returns the path of its certificate. */
async function startProxy(cleanups, folder, { port, release }, replicas) {
  await mkdir(join(folder, "tls"));
  const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 1 -subj /CN=localhost -addext subjectAltName=DNS:localhost";
  execFileSync("openssl", `${request} -keyout privkey.pem -out fullchain.pem`.split(" "), { cwd: join(folder, "tls"), stdio: "ignore" });

  const shipped = await readFile(join(ROOT, "deploy/compose/nginx.conf"), "utf8");
  const upstreams = [...new Set(shipped.match(REPLICA_ADDRESS))];
  const config = shipped
    .replaceAll("/tmp/", `${folder}/`)
    .replace("/dev/stdout", join(folder, "access.log"))
    .replace("listen 443", `listen 127.0.0.1:${port}`)
    .replaceAll(REPLICA_ADDRESS, (upstream) => replicas[upstreams.indexOf(upstream)].address)
    // Only a privileged process may raise its limit of open files.
    .replace("worker_rlimit_nofile", "#");
  await writeFile(join(folder, "nginx.conf"), config);
  await release();
  run(cleanups, "nginx", ["-c", join(folder, "nginx.conf"), "-g", "daemon off;"]);
  await expect(async () => {
    const socket = connect(port, "127.0.0.1");
    await once(socket, "connect");
    socket.destroy();
  }).toPass();
  return join(folder, "tls/fullchain.pem");
}

/** Returns its URL. */
function createDatabase() {
  const url = new URL(`test_${randomBytes(8).toString("hex")}`, process.env.TEST_POSTGRES_URL);
  execFileSync("createdb", ["--maintenance-db", process.env.TEST_POSTGRES_URL, url.pathname.slice(1)]);
  return url;
}

export const test = base.extend({
  postern: async ({ settings }, use) => {
    const [folder, reserved] = [await mkdtemp(join(tmpdir(), "postern-browser-")), await reservePort()];
    const [origin, cleanups, replicas] = [`https://localhost:${reserved.port}`, [() => rm(folder, { recursive: true })], []];
    await writeFile(join(folder, "postern.toml"), `${settings}
public_url = "${origin}"
admin_token = "${ADMIN_TOKEN}"
master_key = "${randomBytes(32).toString("base64")}"
database_url = "${createDatabase()}"
trusted_proxies = ["127.0.0.1/32"]
egress.allow_networks = ["127.0.0.0/8"]
search.model_dir = ${JSON.stringify(process.env.POSTERN_TEST_MODEL_DIR)}
`);
    try {
      const agent = run(cleanups, process.env.TEST_PYTHON, [join(ROOT, "tests/interop/peers/agent.py"), "JSONRPC"]);
      const [agentUrl] = await once(createInterface(agent.stdout), "line");
      while (replicas.length < 2) {
        replicas.push(await serve(folder));
        cleanups.push(replicas.at(-1).stop);
      }
      const certificate = await startProxy(cleanups, folder, reserved, replicas);
      const accessLog = () => readFile(join(folder, "access.log"), "utf8");
      await use({ origin, link: await replicas[0].logged(FIRST_LINK), replicas, agentUrl, certificate, accessLog });
    } finally {
      for (const cleanup of cleanups.toReversed()) await cleanup();
    }
  },
});
