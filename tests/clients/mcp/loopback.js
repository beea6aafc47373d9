// Loaded with `node --import`. It makes a program listen on a free loopback port, whichever
// address the program asks for, and prints where.
import { Server } from "node:net";

const listen = Server.prototype.listen;
Server.prototype.listen = function () {
  return listen.call(this, 0, "127.0.0.1", () => console.log(`Listening at http://127.0.0.1:${this.address().port}`));
};
